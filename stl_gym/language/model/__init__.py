"""The networks that write shorthand, and their decoding."""

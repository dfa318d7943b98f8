"""English to LTL."""

"""A back end for unevenly sampled traces: each value holds until the next sample."""

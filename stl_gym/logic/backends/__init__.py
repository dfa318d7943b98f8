"""The ways to compute primitives: a compiled interpreter, and unrolled tensor operations."""

"""Support for the compiled loops: the Numba settings, SIMD-friendly maths and threads."""

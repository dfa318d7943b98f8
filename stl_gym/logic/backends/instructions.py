"""The instruction set that `tape` writes and the kernels run.

Memory is counted in rows. A row holds one step of one primitive for every lane (trajectory), so an
instruction works on ``count * lanes`` adjacent numbers, and a shift in time is a shift in address.
"""

import numpy as np

# Elementwise, on the rows from `x` and from `y`. AFFINE is `a * x + b`, and CONSTANT is `a`.
# SINE writes twice as many rows: the sines, then the cosines, which cost nothing more.
CONSTANT, AFFINE, ADD, SUBTRACT, MULTIPLY, DIVIDE, ABS, SQRT, SINE, LESSER, GREATER = range(11)

INPUT = 11  # column `y` of the trace, from step `x`
MARGIN = 12  # `a * x + b`, which must be finite; `extra` says whether the atom holds at 0
EXTREME = 13  # of the `y` operands listed from `x`; `a` is the sign, and `extra` the rows for its weights
SUFFIX = 14  # the extreme of `x` from each step to the end of its block of `extra` steps
PREFIX = 15  # the extreme of `x` from the start of its block to the step before
UNTIL = 16  # `x Ux y` to the last row; exact robustness only
TWO_LINES, PARABOLA = 17, 18  # `step_minima`, of the `y` operands listed from `x`

INSTRUCTION = np.dtype(
    [(name, np.int64) for name in ("op", "out", "count", "x", "y", "extra")] + [("a", float), ("b", float)]
)

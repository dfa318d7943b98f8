"""The instruction set that `tape` writes and the kernels run.

Memory is counted in rows. A row holds one step of one primitive for every lane (trajectory), so an
instruction works on ``count * lanes`` adjacent numbers, and a shift in time is a shift in address.
"""

import numpy as np

# The margin of an atom that is simply true, such as a Boolean signal. Results report it as infinite. On the way it is
# finite, also in single precision, so that no back end's arithmetic or gradient meets inf - inf.
CERTAIN = 2.0**100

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
POWER, EXP, LOG, TANH, ATAN2, EQUAL, BOOLEAN = range(19, 26)  # elementwise too; see `function_kernels`
REVERSE = 26  # the rows from `x`, last first
SMOOTH_UNTIL = 27  # `x Ux[a,b] y` for a finite β, with working room from the row `extra`
OPEN_UNTIL = 28  # the same, where `a` is 0 and `y` is false after its row `b`

INSTRUCTION = np.dtype(
    [(name, np.int64) for name in ("op", "out", "count", "x", "y", "extra")] + [("a", float), ("b", float)]
)

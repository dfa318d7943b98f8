"""The rarer elementwise instructions and their derivatives, mostly from the C library.

Where a function has no value it gives NaN, which later arithmetic cannot hide. A gradient that does not exist is 0.
"""

import math

import numpy as np

from stl_gym.compiled.jit import Pointer, inline, routine
from stl_gym.logic.backends import instructions as op
from stl_gym.logic.backends.instructions import CERTAIN


@inline
def _value(code: int, x: float, y: float) -> float:
    if code == op.EQUAL:
        return CERTAIN if x == 0 else -abs(x)
    if code == op.BOOLEAN:
        return CERTAIN if x == 1 else -CERTAIN if x == 0 else math.nan
    if code == op.POWER:
        return math.nan if x != x or y != y or (x == 0 and y < 0) else x**y
    if code == op.LOG:
        return math.log(x) if x > 0 else math.nan
    if code == op.ATAN2:
        return math.atan2(x, y)
    return math.exp(x) if code == op.EXP else math.tanh(x)


@inline
def _derivatives(code: int, out: float, x: float, y: float) -> tuple[float, float]:
    if code == op.EQUAL:
        return -np.sign(x), 0.0
    if code == op.BOOLEAN:
        return 0.0, 0.0
    if code == op.POWER:
        return y * x ** (y - 1) if x != 0 or y >= 1 else 0.0, out * math.log(x) if x > 0 else 0.0
    if code == op.LOG:
        return 1 / x, 0.0
    if code == op.ATAN2:
        square = x * x + y * y
        return (y / square, -x / square) if square > 0 else (0.0, 0.0)
    return out if code == op.EXP else 1 - out * out, 0.0


@routine
def function(code: int, out: Pointer, x: Pointer, y: Pointer, size: int) -> None:
    """Write the instruction ``code`` of ``x[:size]`` and ``y[:size]``. With one operand, ``y`` is ``x``."""
    for i in range(size):
        out[i] = _value(code, x[i], y[i])


@routine
def function_gradient(
    code: int, out: Pointer, x: Pointer, y: Pointer, given: Pointer, dx: Pointer, dy: Pointer, size: int
) -> None:
    """Add the gradient ``given`` for `function`'s result to its operands' gradients."""
    for i in range(size):
        if given[i] != 0:
            by_x, by_y = _derivatives(code, out[i], x[i], y[i])
            dx[i] += given[i] * by_x
            dy[i] += given[i] * by_y

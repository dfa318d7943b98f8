"""The elementwise instructions and their derivatives, shared by predicates and dynamics."""

import math
from typing import Any

import numpy as np

from stl_gym.compiled.jit import Pointer, at, inline, routine
from stl_gym.compiled.math_kernels import sines_and_cosines
from stl_gym.logic.backends import instructions as op
from stl_gym.logic.backends.function_kernels import function, function_gradient


@inline
def fill(out: Pointer, value: float, size: int) -> None:
    """``out[:size] = value``"""
    for i in range(size):
        out[i] = value


@inline
def copy(out: Pointer, source: Pointer, size: int) -> None:
    """``out[:size] = source[:size]``"""
    for i in range(size):
        out[i] = source[i]


@inline
def accumulate(out: Pointer, source: Pointer, scale: float, size: int) -> None:
    """``out[:size] += scale * source[:size]``"""
    for i in range(size):
        out[i] += scale * source[i]


@routine
def compute(step: Any, values: Pointer, lanes: int) -> None:
    """Run the elementwise instruction ``step`` in place on ``values``, which is ``(rows, lanes)``."""
    size, code, a, b = step.count * lanes, step.op, step.a, step.b
    out, x, y = at(values, step.out * lanes), at(values, step.x * lanes), at(values, step.y * lanes)
    if code == op.AFFINE:
        for i in range(size):
            out[i] = a * x[i] + b
    elif code == op.ADD or code == op.SUBTRACT:
        sign = 1.0 if code == op.ADD else -1.0
        for i in range(size):
            out[i] = x[i] + sign * y[i]
    elif code == op.MULTIPLY:
        for i in range(size):
            out[i] = x[i] * y[i]
    elif code == op.SINE:
        sines_and_cosines(out, at(out, size), x, size)
    elif code == op.CONSTANT:
        fill(out, a, size)
    elif code == op.DIVIDE:
        for i in range(size):  # NaN, unlike infinity, cannot be hidden by a later division
            out[i] = x[i] / y[i] if y[i] != 0 else math.nan
    elif code == op.ABS:
        for i in range(size):
            out[i] = abs(x[i])
    elif code == op.SQRT:
        for i in range(size):
            out[i] = np.sqrt(x[i])
    elif code >= op.POWER:
        function(code, out, x, y, size)
    else:
        sign = 1.0 if code == op.GREATER else -1.0
        for i in range(size):
            out[i] = x[i] if (sign * x[i] >= sign * y[i]) | (x[i] != x[i]) else y[i]


@routine
def differentiate(step: Any, values: Pointer, gradients: Pointer, lanes: int) -> None:
    """Add the gradient of an instruction's result to the gradients of its operands."""
    size, code = step.count * lanes, step.op
    out, x, y = at(values, step.out * lanes), at(values, step.x * lanes), at(values, step.y * lanes)
    given, dx, dy = (at(gradients, step.out * lanes), at(gradients, step.x * lanes), at(gradients, step.y * lanes))
    if code == op.AFFINE or code == op.MARGIN:
        accumulate(dx, given, step.a, size)
    elif code == op.ADD or code == op.SUBTRACT:
        accumulate(dx, given, 1.0, size)
        accumulate(dy, given, 1.0 if code == op.ADD else -1.0, size)
    elif code == op.MULTIPLY:
        for i in range(size):
            dx[i] += given[i] * y[i]
        for i in range(size):
            dy[i] += given[i] * x[i]
    elif code == op.SINE:
        for i in range(size):
            dx[i] = (dx[i] - given[size + i] * out[i]) + given[i] * out[size + i]
    elif code == op.DIVIDE:
        for i in range(size):
            dx[i] += given[i] / y[i]
            dy[i] -= given[i] * out[i] / y[i]
    elif code == op.ABS:
        for i in range(size):
            dx[i] += given[i] * np.sign(x[i])
    elif code == op.SQRT:
        for i in range(size):  # 0 at 0, so that a disc's centre has a finite gradient
            dx[i] += 0.5 * given[i] / out[i] if out[i] > 0 else 0.0
    elif code >= op.POWER:
        function_gradient(code, out, x, y, given, dx, dy, size)
    elif code != op.CONSTANT:
        for i in range(size):
            chosen = dx if out[i] == x[i] else dy
            chosen[i] += given[i]

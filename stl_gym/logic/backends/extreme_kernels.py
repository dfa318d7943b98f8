"""The instructions that take minima and maxima, and their derivatives.

``sharpness`` is β times the sign (+1 for max, -1 for min). An infinite one means exact robustness,
whose gradient goes to the first operand that decides the result.
"""

import math
from typing import Any

from stl_gym.compiled.jit import Pointer, at, inline, routine
from stl_gym.compiled.math_kernels import exp_negative, log
from stl_gym.logic.backends import instructions as op
from stl_gym.logic.backends.arithmetic_kernels import accumulate, copy, fill


@inline
def _pick(out: Pointer, x: Pointer, y: Pointer, sharpness: float, size: int) -> None:
    if sharpness > 0:
        for i in range(size):
            out[i] = x[i] if x[i] > y[i] else y[i]
    else:
        for i in range(size):
            out[i] = x[i] if x[i] < y[i] else y[i]


@inline
def _improve(best: Pointer, x: Pointer, sharpness: float, size: int) -> None:
    # Not `_pick(best, best, x)`: the run-time overlap check would turn SIMD off.
    if sharpness > 0:
        for i in range(size):
            best[i] = x[i] if x[i] > best[i] else best[i]
    else:
        for i in range(size):
            best[i] = x[i] if x[i] < best[i] else best[i]


@routine
def extreme(step: Any, listed: Pointer, values: Pointer, weights: Pointer, lanes: int, beta: float) -> None:
    """Run EXTREME on ``values`` ``(rows, lanes)``. A finite β gives log-sum-exp, and keeps its terms in ``weights``."""
    size, sharpness, operands = step.count * lanes, step.a * beta, step.y
    out, rows = at(values, step.out * lanes), at(listed, step.x)
    if size == 1 and math.isinf(beta):  # one number, which can stay in a register
        best, sign = -math.inf, step.a
        for k in range(operands):
            best = sign * values[rows[k]] if sign * values[rows[k]] > best else best
        out[0] = sign * best
        return
    _pick(out, at(values, rows[0] * lanes), at(values, rows[1] * lanes), sharpness, size)
    for k in range(2, operands):
        _improve(out, at(values, rows[k] * lanes), sharpness, size)
    if math.isinf(beta):
        return
    total = at(weights, step.extra * lanes)
    terms = at(total, size)
    for k in range(operands):
        x, term = at(values, rows[k] * lanes), at(terms, k * size)
        for i in range(size):
            term[i] = sharpness * (x[i] - out[i])
    for i in range(operands * size):  # one long loop, which vectorises even when `size` is 1
        terms[i] = exp_negative(terms[i])
    copy(total, terms, size)
    for k in range(1, operands):
        accumulate(total, at(terms, k * size), 1.0, size)
    softness = 1 / sharpness
    for i in range(size):
        total[i] = total[i] if total[i] > 1.0 else 1.0  # it is 0 when the extreme is infinite
        out[i] += softness * log(total[i])


@routine
def extreme_gradient(
    step: Any, listed: Pointer, values: Pointer, gradients: Pointer, weights: Pointer, lanes: int, beta: float
) -> None:
    """Add the gradient of EXTREME's result to its operands' rows of ``gradients``, laid out as ``values``."""
    size, rows = step.count * lanes, at(listed, step.x)
    out, given = at(values, step.out * lanes), at(gradients, step.out * lanes)
    if math.isinf(beta):
        for k in range(step.y):
            x, dx = at(values, rows[k] * lanes), at(gradients, rows[k] * lanes)
            for i in range(size):
                share = given[i] if x[i] == out[i] else 0.0
                dx[i] += share
                given[i] -= share
        return
    total = at(weights, step.extra * lanes)
    for i in range(size):
        given[i] /= total[i]
    for k in range(step.y):
        dx, term = at(gradients, rows[k] * lanes), at(total, (k + 1) * size)
        for i in range(size):
            dx[i] += given[i] * term[i]


@inline
def _scan_one(step: Any, values: Pointer, backwards: bool) -> None:
    """The exact `scan` of one trace, whose running extreme can stay in a register."""
    out, x, sign, count, width = at(values, step.out), at(values, step.x), step.a, step.count, step.extra
    for start in range(0, count, width):
        best, stop = -math.inf, min(start + width, count)
        if backwards:
            for row in range(stop - 1, start - 1, -1):
                best = sign * x[row] if sign * x[row] > best else best
                out[row] = sign * best
        else:
            out[start] = sign * best
            for row in range(start, stop - 1):
                best = sign * x[row] if sign * x[row] > best else best
                out[row + 1] = sign * best


@routine
def scan(step: Any, values: Pointer, lanes: int, beta: float) -> None:
    """SUFFIX and PREFIX: each row joins a row of the operand to the row computed just before."""
    sharpness, backwards = step.a * beta, step.op == op.SUFFIX
    softness = 1 / sharpness
    if lanes == 1 and math.isinf(beta):
        _scan_one(step, values, backwards)
        return
    for start in range(0, step.count, step.extra):
        stop = min(start + step.extra, step.count)
        edge = stop - 1 if backwards else start
        if backwards:
            copy(at(values, (step.out + edge) * lanes), at(values, (step.x + edge) * lanes), lanes)
        else:
            fill(at(values, (step.out + edge) * lanes), -step.a * math.inf, lanes)
        for done in range(1, stop - start):
            row, earlier, source = _scan_rows(edge, done, backwards)
            out, running = at(values, (step.out + row) * lanes), at(values, (step.out + earlier) * lanes)
            x = at(values, (step.x + source) * lanes)
            _pick(out, x, running, sharpness, lanes)
            if not math.isinf(beta):
                for i in range(lanes):
                    out[i] += softness * log(1.0 + exp_negative(-beta * abs(x[i] - running[i])))


@inline
def _scan_rows(edge: int, done: int, backwards: bool) -> tuple[int, int, int]:
    """The row to compute, the row computed before it, and the operand's row that joins in."""
    row = edge - done if backwards else edge + done
    return (row, row + 1, row) if backwards else (row, row - 1, row - 1)


@routine
def scan_gradient(step: Any, values: Pointer, gradients: Pointer, lanes: int, beta: float) -> None:
    """Add the gradient of `scan`'s result to its operand's rows of ``gradients``."""
    sharpness, backwards = step.a * beta, step.op == op.SUFFIX
    for start in range(0, step.count, step.extra):
        stop = min(start + step.extra, step.count)
        edge = stop - 1 if backwards else start
        for done in range(stop - start - 1, 0, -1):
            row, earlier, source = _scan_rows(edge, done, backwards)
            out, given = at(values, (step.out + row) * lanes), at(gradients, (step.out + row) * lanes)
            x, dx = at(values, (step.x + source) * lanes), at(gradients, (step.x + source) * lanes)
            carried = at(gradients, (step.out + earlier) * lanes)
            if math.isinf(beta):
                running = at(values, (step.out + earlier) * lanes)
                for i in range(lanes):  # of equal steps, the earliest
                    chosen = dx if (x[i] == out[i] if backwards else running[i] != out[i]) else carried
                    chosen[i] += given[i]
            else:
                for i in range(lanes):
                    share = given[i] * exp_negative(sharpness * (x[i] - out[i]))
                    dx[i] += share
                    carried[i] += given[i] - share
        if backwards:
            accumulate(at(gradients, (step.x + edge) * lanes), at(gradients, (step.out + edge) * lanes), 1.0, lanes)


@routine
def until(step: Any, values: Pointer, lanes: int) -> None:
    """Run UNTIL on ``values`` ``(rows, lanes)``, backwards in time by the expansion law ``y or (x and next)``."""
    out, left, right = at(values, step.out * lanes), at(values, step.x * lanes), at(values, step.y * lanes)
    last = (step.count - 1) * lanes
    copy(at(out, last), at(right, last), lanes)
    for i in range(last - 1, -1, -1):
        out[i] = max(right[i], min(left[i], out[i + lanes]))


@routine
def until_gradient(step: Any, values: Pointer, gradients: Pointer, lanes: int) -> None:
    """Add the gradient of `until`'s result to the operand and the step that decide it."""
    out, left, right = step.out * lanes, step.x * lanes, step.y * lanes
    for i in range(step.count * lanes):
        if values[out + i] == values[right + i] or i >= (step.count - 1) * lanes:
            gradients[right + i] += gradients[out + i]
        elif values[out + i] == values[left + i]:
            gradients[left + i] += gradients[out + i]
        else:
            gradients[out + i + lanes] += gradients[out + i]

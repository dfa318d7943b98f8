"""The compiled twins of `step_minima`, and their derivatives. Their operands' rows are listed, as EXTREME's are."""

from typing import Any

from stl_gym.compiled.jit import Pointer, at, inline, routine
from stl_gym.logic.backends import instructions as op


@inline
def _two_lines(a0: float, a1: float, b0: float, b1: float) -> tuple[float, float, float]:
    """The minimum, the share of the step at which it lies, and the weight of the first line in it."""
    start, end, before, after = a0 if a0 >= b0 else b0, a1 if a1 >= b1 else b1, a0 - b0, a1 - b1
    meeting = (a0 * b1 - a1 * b0) / (before - after)
    if (before * after < 0) & (meeting < start) & (meeting < end):
        return meeting, before / (before - after), (b1 - b0) / (before - after)
    return (start, 0.0, 1.0 * (before >= 0)) if start <= end else (end, 1.0, 1.0 * (after >= 0))


@inline
def _parabola(start: float, middle: float, end: float) -> tuple[float, float]:
    """The minimum, and the share of the step at which it lies."""
    curvature = 2 * (start + end) - 4 * middle
    fall = start - end + curvature
    share = fall / (2 * curvature)
    if (fall > 0) & (fall < 2 * curvature):
        return start - 0.5 * fall * share, share
    return (start, 0.0) if start <= end else (end, 1.0)


@inline
def _operands(step: Any, listed: Pointer, memory: Pointer, lanes: int) -> tuple[Pointer, Pointer, Pointer, Pointer]:
    rows = at(listed, step.x)
    last = at(memory, rows[step.y - 1] * lanes)  # a parabola has three
    return at(memory, rows[0] * lanes), at(memory, rows[1] * lanes), at(memory, rows[2] * lanes), last


@routine
def step_minimum(step: Any, listed: Pointer, values: Pointer, lanes: int) -> None:
    """Run TWO_LINES or PARABOLA in place on ``values``, which is ``(rows, lanes)``."""
    out, (p, q, r, s) = at(values, step.out * lanes), _operands(step, listed, values, lanes)
    if step.op == op.TWO_LINES:
        for i in range(step.count * lanes):
            out[i] = _two_lines(p[i], q[i], r[i], s[i])[0]
    else:
        for i in range(step.count * lanes):
            out[i] = _parabola(p[i], q[i], r[i])[0]


@routine
def step_minimum_gradient(step: Any, listed: Pointer, values: Pointer, gradients: Pointer, lanes: int) -> None:
    """Add the gradient of `step_minimum`'s result to its operands' rows of ``gradients``."""
    given, (p, q, r, s) = at(gradients, step.out * lanes), _operands(step, listed, values, lanes)
    dp, dq, dr, ds = _operands(step, listed, gradients, lanes)
    for i in range(step.count * lanes):
        if given[i] == 0:  # most are, since few steps are near a given corner
            continue
        if step.op == op.TWO_LINES:
            _, share, weight = _two_lines(p[i], q[i], r[i], s[i])
            first, second = given[i] * weight, given[i] * (1 - weight)
            dp[i] += first * (1 - share)
            dq[i] += first * share
            dr[i] += second * (1 - share)
            ds[i] += second * share
        else:
            share = _parabola(p[i], q[i], r[i])[1]
            dp[i] += given[i] * (1 - share) * (1 - 2 * share)
            dq[i] += given[i] * 4 * share * (1 - share)
            dr[i] += given[i] * share * (2 * share - 1)

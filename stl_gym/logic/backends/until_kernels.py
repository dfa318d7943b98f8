"""A smooth until over many steps, in memory that does not grow with steps times width.

With ``a = exp(-β left)`` and ``b = exp(-β right)``, the log-sum-exps of `primitives.expand_until` come to
``log(Σ_k 1 / (a_0 + ... + a_(k-1) + b_k)) / β``. Each step's sum is scaled by its exact robustness.
"""

import math
from typing import Any

from stl_gym.compiled.jit import Pointer, at, inline, routine
from stl_gym.compiled.math_kernels import exp_negative

_NEGLIGIBLE = 60.0  # a billion terms of exp(-60) are lost in rounding


@inline
def _exp(x: float) -> float:
    return exp_negative(x if x < 100.0 else 100.0)  # which is as accurate above 0


@inline
def _exact(left: Pointer, right: Pointer, first: int, last: int, lanes: int, beta: float) -> tuple[float, int]:
    """The exact robustness at one step, and the number of steps ahead that bear on the smooth one."""
    best, held, reach = -math.inf, math.inf, _NEGLIGIBLE / beta
    for k in range(last + 1):
        if k >= first:
            best = max(best, min(held, right[k * lanes]))
        if k < last:
            held = min(held, left[k * lanes])
            if held < best - reach or held == -math.inf:
                return best, k + 1
    return best, last + 1


@inline
def _terms(
    left: Pointer, right: Pointer, a: Pointer, b: Pointer, first: int, width: int, lanes: int, beta: float, scale: float
) -> None:
    for k in range(width - 1):
        a[k] = beta * (scale - left[k * lanes])
    for k in range(first, width):
        b[k] = beta * (scale - right[k * lanes])
    for k in range(width - 1):
        a[k] = _exp(a[k])
    for k in range(first, width):
        b[k] = _exp(b[k])
    a[width - 1] = 0.0


@routine
def smooth_until(step: Any, values: Pointer, lanes: int, beta: float) -> None:
    """Run SMOOTH_UNTIL on ``values`` ``(rows, lanes)``."""
    first, last = int(step.a), int(step.b)
    out, a = at(values, step.out * lanes), at(values, step.extra * lanes)
    b = at(a, last + 1)
    for i in range(step.count * lanes):
        left, right = at(values, step.x * lanes + i), at(values, step.y * lanes + i)
        out[i], width = _exact(left, right, first, last, lanes, beta)
        if not math.isinf(out[i]):
            _terms(left, right, a, b, first, width, lanes, beta, out[i])
            held = total = 0.0
            for k in range(width):
                total += 1 / (held + b[k]) if k >= first else 0.0
                held += a[k]
            out[i] += math.log(total) / beta


@routine
def smooth_until_gradient(step: Any, values: Pointer, gradients: Pointer, lanes: int, beta: float) -> None:
    """Add the gradient of `smooth_until`'s result to its operands' rows of ``gradients``. It makes the terms again."""
    first, last = int(step.a), int(step.b)
    given, a = at(gradients, step.out * lanes), at(values, step.extra * lanes)
    b = at(a, last + 1)
    for i in range(step.count * lanes):
        if given[i] == 0 or math.isinf(values[step.out * lanes + i]):
            continue
        left, right = at(values, step.x * lanes + i), at(values, step.y * lanes + i)
        by_left, by_right = at(gradients, step.x * lanes + i), at(gradients, step.y * lanes + i)
        exact, width = _exact(left, right, first, last, lanes, beta)
        _terms(left, right, a, b, first, width, lanes, beta, exact)
        squares, held, total = at(b, last + 1), 0.0, 0.0
        for k in range(width):
            term = 1 / (held + b[k]) if k >= first else 0.0
            squares[k], total, held = term * term, total + term, held + a[k]
        share, later = given[i] / total, 0.0
        for k in range(width - 1, -1, -1):
            if k < width - 1:
                by_left[k * lanes] += share * a[k] * later
            if k >= first:
                by_right[k * lanes] += share * b[k] * squares[k]
                later += squares[k]

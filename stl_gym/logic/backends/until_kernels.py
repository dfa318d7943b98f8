"""A smooth until over many steps, in memory that does not grow with steps times width.

With ``a = exp(-β left)`` and ``b = exp(-β right)``, the log-sum-exps of `primitives.expand_until` come to
``log(Σ_k 1 / (a_0 + ... + a_(k-1) + b_k)) / β``. Each step's sum is scaled by its exact robustness.

With no interval, those sums take quadratic time. But ``1 / d`` is the integral of ``exp(u - d e^u)`` over u, and at
each u the sum over k obeys a recurrence in time. The trapezoidal rule gives that integral to rounding error
(Trefethen and Weideman, "The exponentially convergent trapezoidal rule", 2014), in time proportional to the steps
times β times the range of the robustness. Each trace goes the cheaper way.
"""

import math
from typing import Any

from stl_gym.compiled.jit import Pointer, at, inline, routine
from stl_gym.compiled.math_kernels import exp_negative
from stl_gym.logic.backends import instructions as op

_NEGLIGIBLE = 60.0  # a billion terms of exp(-60) are lost in rounding
_SPACING = 0.25  # of the trapezoidal rule's nodes
_PROBES = 16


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


@inline
def _sum(out: Pointer, left: Pointer, right: Pointer, room: Pointer, step: Any, lanes: int, beta: float) -> None:
    first, last = int(step.a), int(step.b)
    a, b = room, at(room, last + 1)
    for i in range(0, step.count * lanes, lanes):
        out[i], width = _exact(at(left, i), at(right, i), first, last, lanes, beta)
        if not math.isinf(out[i]):
            _terms(at(left, i), at(right, i), a, b, first, width, lanes, beta, out[i])
            held = total = 0.0
            for k in range(width):
                total += 1 / (held + b[k]) if k >= first else 0.0
                held += a[k]
            out[i] += math.log(total) / beta


@inline
def _sum_gradient(step: Any, values: Pointer, gradients: Pointer, room: Pointer, lanes: int, beta: float) -> None:
    first, last = int(step.a), int(step.b)
    a, b, squares = room, at(room, last + 1), at(room, 2 * (last + 1))
    for i in range(0, step.count * lanes, lanes):
        given = gradients[step.out * lanes + i]
        if given == 0 or math.isinf(values[step.out * lanes + i]):
            continue
        left, right = at(values, step.x * lanes + i), at(values, step.y * lanes + i)
        by_left, by_right = at(gradients, step.x * lanes + i), at(gradients, step.y * lanes + i)
        exact, width = _exact(left, right, first, last, lanes, beta)
        _terms(left, right, a, b, first, width, lanes, beta, exact)
        held = total = 0.0
        for k in range(width):
            term = 1 / (held + b[k]) if k >= first else 0.0
            squares[k], total, held = term * term, total + term, held + a[k]
        share, later = given / total, 0.0
        for k in range(width - 1, -1, -1):
            if k < width - 1:
                by_left[k * lanes] += share * a[k] * later
            if k >= first:
                by_right[k * lanes] += share * b[k] * squares[k]
                later += squares[k]


@routine
def _nodes(step: Any, left: Pointer, right: Pointer, exact: Pointer, lanes: int, beta: float) -> tuple[float, int]:
    """The first node and their number, which is 0 if summing is cheaper. Also writes the ``exact`` robustness."""
    if step.op != op.OPEN_UNTIL:
        return 0.0, 0
    last, least, greatest, widths = int(step.b), math.inf, -math.inf, 0
    for t in range(last, -1, -1):
        exact[t] = max(right[t * lanes], min(left[t * lanes], exact[t + 1]) if t < last else -math.inf)
        if t < step.count and abs(exact[t]) < op.CERTAIN:
            least, greatest = min(least, exact[t]), max(greatest, exact[t])
    for probe in range(_PROBES):
        i = probe * step.count // _PROBES * lanes
        widths += _exact(at(left, i), at(right, i), 0, last - i // lanes, lanes, beta)[1]
    nodes = (beta * (greatest - least) + _NEGLIGIBLE + 5) / _SPACING
    is_cheaper = 0 < 2 * nodes * (last + 1) < widths / _PROBES * step.count and abs(beta * least) < 1e6
    return (beta * least - _NEGLIGIBLE, int(nodes)) if is_cheaper else (0.0, 0)


@routine
def _at_node(u: float, left: Pointer, right: Pointer, room: Pointer, steps: int, lanes: int, beta: float) -> None:
    """Write three rows of ``steps``: each step's sum, and the factors ``exp(-a e^u)`` and ``exp(-b e^u)``."""
    sums, factors = room, at(room, steps)
    for t in range(steps):
        factors[t] = u - beta * left[t * lanes] if t < steps - 1 else 0.0
        factors[steps + t] = u - beta * right[t * lanes]
    for t in range(2 * steps):
        factors[t] = exp_negative(-_exp(factors[t]))
    later = 0.0
    for t in range(steps - 1, -1, -1):
        sums[t] = factors[steps + t] + factors[t] * later
        later = sums[t] if sums[t] > 1e-100 else 0.0  # denormal numbers are slow


@routine
def smooth_until(step: Any, values: Pointer, lanes: int, beta: float) -> None:
    """Run SMOOTH_UNTIL or OPEN_UNTIL on ``values`` ``(rows, lanes)``."""
    room, steps = at(values, step.extra * lanes), int(step.b) + 1
    exact, totals, sums = room, at(room, steps), at(room, 2 * steps)
    for lane in range(lanes):
        own = at(values, lane)
        out, left, right = at(own, step.out * lanes), at(own, step.x * lanes), at(own, step.y * lanes)
        start, nodes = _nodes(step, left, right, exact, lanes, beta)
        if not nodes:
            _sum(out, left, right, room, step, lanes, beta)
            continue
        for t in range(step.count):
            totals[t] = 0.0
        for node in range(nodes):
            u = start + node * _SPACING
            _at_node(u, left, right, sums, steps, lanes, beta)
            for t in range(step.count):
                totals[t] += _exp(u - beta * exact[t]) * sums[t]
        for t in range(step.count):
            out[t * lanes] = exact[t] + (math.log(_SPACING * totals[t]) / beta if abs(exact[t]) < op.CERTAIN else 0.0)


@routine
def smooth_until_gradient(step: Any, values: Pointer, gradients: Pointer, lanes: int, beta: float) -> None:
    """Add the gradient of `smooth_until`'s result to its operands' rows of ``gradients``. It makes the terms again."""
    room, steps = at(values, step.extra * lanes), int(step.b) + 1
    sums, kept, taken, weights = room, at(room, steps), at(room, 2 * steps), at(room, 3 * steps)
    for lane in range(lanes):
        own, by = at(values, lane), at(gradients, lane)
        out, left, right = at(own, step.out * lanes), at(own, step.x * lanes), at(own, step.y * lanes)
        given, by_left, by_right = at(by, step.out * lanes), at(by, step.x * lanes), at(by, step.y * lanes)
        start, nodes = _nodes(step, left, right, room, lanes, beta)
        if not nodes:
            _sum_gradient(step, own, by, room, lanes, beta)
        for node in range(nodes):
            u, carried = start + node * _SPACING, 0.0
            _at_node(u, left, right, sums, steps, lanes, beta)
            for t in range(steps):
                if t < step.count and abs(out[t * lanes]) < op.CERTAIN and given[t * lanes] != 0:
                    carried += _SPACING * given[t * lanes] * _exp(u - beta * out[t * lanes])
                weights[t] = carried
                carried = carried * kept[t] if abs(carried) > 1e-200 else 0.0
            for t in range(steps):
                by_right[t * lanes] += weights[t] * taken[t] * _exp(u - beta * right[t * lanes])
            for t in range(steps - 1):
                by_left[t * lanes] += weights[t] * sums[t + 1] * kept[t] * _exp(u - beta * left[t * lanes])

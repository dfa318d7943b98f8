"""The naive evaluator that the engine is judged against. It follows the definitions, one step at a time.

A trace maps each signal's name to its values. ``boxes`` maps a region's name to (x from, x to, y from, y to).
"""

import math
import operator
from collections.abc import Callable, Mapping, Sequence
from functools import cache

from stl_gym.logic import formula as f
from stl_gym.logic.expression import Expression, Number, Signal

Trace = Mapping[str, Sequence[float]]
Boxes = Mapping[str, tuple[float, float, float, float]]

ARITHMETIC = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "neg": operator.neg,
    "abs": abs,
    "sqrt": math.sqrt,
    "sin": math.sin,
    "cos": math.cos,
    "tan": math.tan,
    "min": min,
    "max": max,
}


def robustness(formula: f.Formula, trace: Trace, beta: float | None = None, boxes: Boxes | None = None) -> float:
    """Exact robustness at step 0, or the smooth one if ``beta`` is given."""

    def greatest(values: list[float]) -> float:
        top = max(values)
        if beta is None or math.isinf(top):
            return top
        return top + math.log(sum(math.exp(beta * (value - top)) for value in values)) / beta

    return _judge(formula, trace, boxes or {}, lambda margin, strict: margin, greatest)


def verdict(formula: f.Formula, trace: Trace, boxes: Boxes | None = None) -> bool:
    """The Boolean meaning, in which each comparison decides as it is written."""

    def holds(margin: float, strict: bool) -> float:
        return math.inf if margin > 0 or (margin == 0 and not strict) else -math.inf

    return _judge(formula, trace, boxes or {}, holds, max) > 0


def samples_needed(formula: f.Formula) -> int:
    if isinstance(formula, f.Truth | f.Region | f.Comparison):
        return 1
    if isinstance(formula, f.ExclusiveUntil) and formula.interval:
        last = formula.interval[1]  # the left side is read only before that step
        return max(last + samples_needed(formula.right), last and last - 1 + samples_needed(formula.left))
    interval = (1, 1) if isinstance(formula, f.Next) else getattr(formula, "interval", None) or (0, 0)
    return interval[1] + max(map(samples_needed, formula.children))


def _number(expression: Expression, trace: Trace, step: int) -> float:
    if isinstance(expression, Number):
        return expression.value
    if isinstance(expression, Signal):
        return float(trace[expression.name][step])
    return ARITHMETIC[expression.name](*(_number(part, trace, step) for part in expression.operands))


def _judge(
    root: f.Formula,
    trace: Trace,
    boxes: Boxes,
    atom: Callable[[float, bool], float],
    greatest: Callable[[list[float]], float],
) -> float:
    length = len(next(iter(trace.values())))
    assert length >= samples_needed(root), "the trace is too short"

    def least(values: list[float]) -> float:
        return -greatest([-value for value in values])

    def window(t: int, interval: f.Interval | None) -> range:
        return range(t, length) if interval is None else range(t + interval[0], t + interval[1] + 1)

    @cache
    def at(formula: f.Formula, t: int, missing: float) -> float:
        """The value at step ``t``. A step past the end counts as ``missing``."""
        if t >= length:
            return missing
        match formula:
            case f.Truth(value):
                return math.inf if value else -math.inf
            case f.Region(name):
                left, right, bottom, top = boxes[name]
                x, y = float(trace["x"][t]), float(trace["y"][t])
                return least([atom(margin, True) for margin in (x - left, right - x, y - bottom, top - y)])
            case f.Comparison(left, relation, right):
                gap = _number(left, trace, t) - _number(right, trace, t)
                return atom(gap if ">" in relation else -gap, "=" not in relation)
            case f.Not(operand):
                return -at(operand, t, -missing)
            case f.And(operands):
                return least([at(operand, t, missing) for operand in operands])
            case f.Or(operands):
                return greatest([at(operand, t, missing) for operand in operands])
            case f.Implies(left, right):
                return greatest([at(~left, t, missing), at(right, t, missing)])
            case f.Iff(left, right):
                return least([at(f.Implies(left, right), t, missing), at(f.Implies(right, left), t, missing)])
            case f.Next(operand):
                return at(operand, t + 1, missing)
            case f.Eventually(operand, interval):
                inner = missing if interval else -math.inf
                return greatest([at(operand, s, inner) for s in window(t, interval)])
            case f.Always(operand, interval):
                inner = missing if interval else math.inf
                return least([at(operand, s, inner) for s in window(t, interval)])
            case f.Until(left, right, interval) | f.ExclusiveUntil(left, right, interval):
                inner = missing if interval else -math.inf
                included = isinstance(formula, f.Until)
                return greatest(
                    [
                        least([at(right, s, inner), *(at(left, r, inner) for r in range(t, s + included))])
                        for s in window(t, interval)
                    ]
                )
            case f.WeakUntil(left, right):
                return greatest([at(f.ExclusiveUntil(left, right), t, missing), at(f.Always(left), t, missing)])
            case f.Release(left, right):
                return at(~f.ExclusiveUntil(~left, ~right), t, missing)
            case f.StrongRelease(left, right):
                return at(f.ExclusiveUntil(right, left & right), t, missing)
        raise AssertionError(f"No definition of {type(formula).__name__}")

    return at(root, 0, math.nan)

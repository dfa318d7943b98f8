"""The naive evaluator that the engine is judged against. It follows the definitions, one step at a time.

A trace maps each signal's name to its values. ``boxes`` maps a region's name to (x from, x to, y from, y to).
"""

import math
import operator
from collections.abc import Callable, Mapping, Sequence
from functools import cache

from stl_gym.logic import formula as f
from stl_gym.logic.syntax.expression import Expression, Number, Signal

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
    "pow": math.pow,
    "exp": math.exp,
    "log": math.log,
    "tanh": math.tanh,
    "atan2": math.atan2,
    "hypot": math.hypot,
    "clip": lambda x, low, high: min(max(x, low), high),
}


def robustness(
    formula: f.Formula, trace: Trace, beta: float | None = None, boxes: Boxes | None = None, duties: bool = True
) -> float:
    """Exact robustness at step 0, or the smooth one if ``beta`` is given. Without ``duties``, no window is cut."""

    def greatest(values: list[float]) -> float:
        top = max(values)
        if beta is None or math.isinf(top):
            return top
        return top + math.log(sum(math.exp(beta * (value - top)) for value in values)) / beta

    return _judge(formula, trace, boxes or {}, lambda margin, strict: margin, greatest, duties)


def verdict(formula: f.Formula, trace: Trace, boxes: Boxes | None = None) -> bool:
    """The Boolean meaning, in which each comparison decides as it is written."""

    def holds(margin: float, strict: bool) -> float:
        return math.inf if margin > 0 or (margin == 0 and not strict) else -math.inf

    return _judge(formula, trace, boxes or {}, holds, max) > 0


def samples_needed(formula: f.Formula) -> int:
    if isinstance(formula, f.Truth | f.Region | f.Comparison):
        return 1
    if isinstance(formula, f.Past):
        *kept, taken = map(samples_needed, formula.children)
        ago = 1 if isinstance(formula, f.Previously) else (getattr(formula, "interval", None) or (0, 0))[0]
        return max(1, *kept, taken - ago)
    if isinstance(formula, f.ExclusiveUntil | f.Release) and formula.interval:
        last = formula.interval[1]  # the left side is read only before that step
        return max(last + samples_needed(formula.right), last and last - 1 + samples_needed(formula.left))
    interval = (1, 1) if isinstance(formula, f.Next) else getattr(formula, "interval", None) or (0, 0)
    return interval[1] + max(map(samples_needed, formula.children))


def _number(expression: Expression, trace: Trace, step: int) -> float:
    if isinstance(expression, Number):
        return expression.value
    if isinstance(expression, Signal):
        return float(trace[expression.name][step])
    if expression.name == "prev":
        return _number(expression.operands[0], trace, max(step - 1, 0))
    return ARITHMETIC[expression.name](*(_number(part, trace, step) for part in expression.operands))


def _judge(
    root: f.Formula,
    trace: Trace,
    boxes: Boxes,
    atom: Callable[[float, bool], float],
    greatest: Callable[[list[float]], float],
    duties: bool = True,
) -> float:
    length = len(next(iter(trace.values())))

    def least(values: list[float]) -> float:
        return -greatest([-value for value in values])

    def window(t: int, interval: f.Interval | None) -> range:
        return range(t, length) if interval is None else range(t + interval[0], t + interval[1] + 1)

    def past(t: int, interval: f.Interval | None) -> list[int]:
        first, last = interval or (0, t)
        return [s for s in range(t + 1) if first <= t - s <= last]

    @cache
    def at(formula: f.Formula, t: int, missing: float, sign: int, mode: str) -> float:
        """The value at step ``t``. A step past the end counts as ``missing``.

        ``sign`` is -1 under a negation. The mode is "cut" under a trigger, and "watch" where one would count.
        """
        if t >= length:
            return missing
        if mode == "watch" and is_conditional(formula, sign):
            mode = "cut"

        def here(part: f.Formula, s: int = t) -> float:
            return at(part, s, missing, sign, mode)

        def inside(part: f.Formula, s: int, empty: float, is_kept: bool = False) -> float:
            """An operand at a later step. ``empty`` is what the operator gives for no steps at all."""
            if mode == "cut":
                return at(part, s, empty, sign, mode)
            if getattr(formula, "interval", ()) is not None:
                return at(part, s, missing, sign, mode)
            return at(part, s, empty, sign, "watch" if duties and (is_kept or sign * empty > 0) else "")

        match formula:
            case f.Truth(value):
                return math.inf if value else -math.inf
            case f.Region(name) if name not in boxes:
                return math.inf if trace[name][t] else -math.inf
            case f.TextComparison():
                return math.inf if trace[formula.column][t] == formula.text else -math.inf
            case f.Comparison(left, "==", right):
                gap = _number(left, trace, t) - _number(right, trace, t)
                return atom(-abs(gap), True) if gap else math.inf
            case f.Comparison(left, "!=", right):
                return here(~f.Comparison(left, "==", right))
            case f.Region(name):
                left, right, bottom, top = boxes[name]
                x, y = float(trace["x"][t]), float(trace["y"][t])
                return least([atom(margin, True) for margin in (x - left, right - x, y - bottom, top - y)])
            case f.Comparison(left, relation, right):
                gap = _number(left, trace, t) - _number(right, trace, t)
                return atom(gap if ">" in relation else -gap, "=" not in relation)
            case f.Not(operand):
                return -at(operand, t, -missing, -sign, mode)
            case f.And(operands):
                return least(list(map(here, operands)))
            case f.Or(operands):
                return greatest(list(map(here, operands)))
            case f.Implies(left, right):
                return greatest([here(~left), here(right)])
            case f.Iff(left, right):
                return least([here(f.Implies(left, right)), here(f.Implies(right, left))])
            case f.Next(operand):
                return inside(operand, t + 1, -math.inf)
            case f.Eventually(operand, interval):
                return greatest([inside(operand, s, -math.inf) for s in window(t, interval)])
            case f.Always(operand, interval):
                return least([inside(operand, s, math.inf) for s in window(t, interval)])
            case f.Until(left, right, interval) | f.ExclusiveUntil(left, right, interval):
                included = isinstance(formula, f.Until)

                def taken_at(s: int) -> float:
                    kept = (inside(left, r, -math.inf, True) for r in range(t, s + included))
                    return least([inside(right, s, -math.inf, included and left is right), *kept])

                return greatest(list(map(taken_at, window(t, interval))))
            case f.WeakUntil(left, right, interval):
                always = f.Always(left, interval and (0, interval[1]))
                return greatest([here(f.ExclusiveUntil(left, right, interval)), here(always)])
            case f.Release(left, right, interval):
                return here(~f.ExclusiveUntil(~left, ~right, interval))
            case f.Once(operand, interval):
                return greatest([-math.inf, *(here(operand, s) for s in past(t, interval))])
            case f.Historically(operand, interval):
                return least([math.inf, *(here(operand, s) for s in past(t, interval))])
            case f.Since(left, right, interval):
                ways = ([here(right, s), *(here(left, r) for r in range(s + 1, t + 1))] for s in past(t, interval))
                return greatest([-math.inf, *map(least, ways)])
            case f.Previously(operand):
                return here(operand, t - 1) if t else math.inf
            case f.Rise(operand):
                return least([here(operand), here(~operand, t - 1) if t else math.inf])
            case f.Fall(operand):
                return least([here(~operand), here(operand, t - 1) if t else math.inf])
            case f.StrongRelease(left, right):
                return here(f.Until(right, left))
        raise AssertionError(f"No definition of {type(formula).__name__}")

    return at(root, 0, math.nan, 1, "")


def is_conditional(formula: f.Formula, sign: int) -> bool:
    """Whether a formula, negated if ``sign`` is -1, has a trigger."""

    def is_duty(part: f.Formula) -> bool:
        if isinstance(part, f.Junction):
            return all(map(is_duty, part.operands))
        if isinstance(part, f.Eventually if sign > 0 else f.Always):
            return isinstance(part.operand, f.Comparison) or isinstance(part.operand, f.Not) != (sign > 0)
        return sign > 0 and isinstance(part, f.Until | f.ExclusiveUntil | f.StrongRelease)

    if isinstance(formula, f.Or if sign > 0 else f.And):
        return not is_duty(formula)
    return isinstance(formula, f.Iff | f.Implies if sign > 0 else f.Iff)

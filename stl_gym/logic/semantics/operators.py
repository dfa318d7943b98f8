"""Each operator's definition in terms of four core operations, for both robustness and LTL equivalence."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from stl_gym.logic import formula as f
from stl_gym.logic.semantics.primitives import MAX, MIN

Value = TypeVar("Value")


def define(
    formula: f.Formula,
    operand: Callable[[f.Formula, int], Value],
    junction: Callable[[int, Sequence[Value]], Value],
    window: Callable[[int, f.Formula, f.Interval | None], Value],
    until: Callable[[f.Formula, list[f.Formula], f.Interval | None, int], Value],
) -> Value:
    """The meaning of a formula's outermost operator, built from the caller's core operations.

    Args:
        formula: any formula but an atom or a `Past` one.
        operand: ``operand(φ, 1)`` is φ, and ``operand(φ, -1)`` is ``!φ``.
        junction: the disjunction (`MAX`) or the conjunction (`MIN`) of values.
        window: ``F[interval] φ`` (`MAX`) or ``G[interval] φ`` (`MIN`).
        until: ``until(φ, ψs, interval, 1)`` is ``φ Ux[interval] (all of ψs)``. With -1 it is the dual, in which
            every operand and the result are negated.
    """
    if (shifted := f.without_late_start(formula)) is not formula:
        return operand(shifted, 1)
    match formula:
        case f.Not(body):
            return operand(body, -1)
        case f.And(parts) | f.Or(parts):
            return junction(MIN if isinstance(formula, f.And) else MAX, [operand(part, 1) for part in parts])
        case f.Implies(left, right):
            return junction(MAX, [operand(left, -1), operand(right, 1)])
        case f.Iff(left, right):
            ways = (left, right), (right, left)
            return junction(MIN, [junction(MAX, [operand(one, -1), operand(other, 1)]) for one, other in ways])
        case f.Next(body):
            return window(MAX, body, (1, 1))
        case f.Eventually(body, interval):
            return window(MAX, body, interval)
        case f.Always(body, interval):
            return window(MIN, body, interval)
        case f.ExclusiveUntil(left, right, interval):
            return until(left, [right], interval, 1)
        case f.Until(left, right, interval):
            return until(left, [left, right], interval, 1)
        case f.WeakUntil(left, right, interval):
            return junction(MAX, [until(left, [right], interval, 1), window(MIN, left, interval and (0, interval[1]))])
        case f.Release(left, right, interval):
            return until(left, [right], interval, -1)
        case f.StrongRelease(left, right):
            return until(right, [left, right], None, 1)
    raise TypeError(f"{type(formula).__name__} has no definition.")


def define_past(
    formula: f.Past,
    operand: Callable[[f.Formula, int], Value],
    junction: Callable[[int, Sequence[Value]], Value],
    window: Callable[[int, f.Formula, f.Interval | None], Value],
    since: Callable[[f.Formula, f.Formula, f.Interval | None], Value],
) -> Value:
    """As `define`, for an operator that looks back. ``window`` is ``once`` (`MAX`) or ``historically`` (`MIN`)."""
    match formula:
        case f.Once(body, interval):
            return window(MAX, body, interval)
        case f.Historically(body, interval):
            return window(MIN, body, interval)
        case f.Previously(body):
            return window(MIN, body, (1, 1))
        case f.Rise(body):
            return junction(MIN, [operand(body, 1), window(MIN, ~body, (1, 1))])
        case f.Fall(body):
            return junction(MIN, [operand(body, -1), window(MIN, body, (1, 1))])
        case f.Since(left, right, interval):
            return since(left, right, interval)
    raise TypeError(f"{type(formula).__name__} has no definition.")

"""What is left of a primitive once the first steps are known: a maximum of minima of numbers and of later values.

Minima distribute over maxima, so terms with the same later values merge. A residual's size thus depends on the
formula, not on how many steps it sums up. That of ``F (p & G q)`` is ``max(a, min(b, G q), F (p & G q))`` for ever.
"""

import math
from collections.abc import Iterable, Mapping
from functools import reduce
from typing import NamedTuple

from stl_gym.logic.monitor.bounds import LOWER, Bounds
from stl_gym.logic.monitor.time_invariant import is_unbounded
from stl_gym.logic.semantics.primitives import MAX, MIN, Affine, Extreme, Graph, Until, Window

_MOST_TERMS = 256
_WIDEST_WINDOW = 64
_DEEPEST_UNBOUNDED_NESTING = 12


class FutureValue(NamedTuple):
    """A primitive's value at a step that is still held, times a sign."""

    primitive: int
    sign: int
    step: int


Residual = dict[frozenset[FutureValue], float]  # max over the terms of min(number, *values)
_NOTHING = frozenset[FutureValue]()


class ResidualTooLargeError(Exception):
    """Keeping the steps is cheaper than summing them up."""


def pending(primitive: int, sign: int, step: int = 0) -> Residual:
    return {frozenset([FutureValue(primitive, sign, step)]): math.inf}


def _join(kind: int, one: Residual, other: Residual) -> Residual:
    if kind == MAX:
        joined = dict(one)
        for term, number in other.items():
            if number > joined.get(term, -math.inf):
                joined[term] = number
    else:
        joined = {}
        for left, first in one.items():
            for right, second in other.items():
                term, number = left | right, min(first, second)
                if number > joined.get(term, -math.inf):
                    joined[term] = number
        if len(joined) > 4 * _MOST_TERMS:
            raise ResidualTooLargeError
        if len(one) > 1 < len(other):
            joined = _pruned(joined)
    if len(joined) > _MOST_TERMS:
        raise ResidualTooLargeError
    return joined


def _pruned(residual: Residual) -> Residual:
    """Without the terms that can never exceed another."""
    kept: Residual = {}
    for term in sorted(residual, key=len):
        if not any(number >= residual[term] and fewer < term for fewer, number in kept.items()):
            kept[term] = residual[term]
    return kept


class Progression:
    """Takes ``steps`` steps at a time out of residuals over a graph's primitives.

    ``reach`` is how far past a step the windows look, with unbounded operators counting for nothing.
    """

    def __init__(self, graph: Graph, roots: Iterable[int], steps: int) -> None:
        self.steps, self._primitives = steps, graph.primitives
        self._open: set[int] = set()  # those that hold an unbounded operator, and so never become a number
        reaches, depths = dict[int, int](), dict[int, int]()
        for number in graph.spans(roots):
            primitive = graph.primitives[number]
            if is_unbounded(primitive) or self._open.intersection(primitive.operands):
                self._open.add(number)
            ahead = 0 if is_unbounded(primitive) else getattr(primitive, "last", 0)
            reaches[number] = ahead + max((reaches[operand] for operand in primitive.operands), default=0)
            depths[number] = is_unbounded(primitive) + max((depths[each] for each in primitive.operands), default=0)
        self.reach, self._depth = max(reaches.values()), max(depths.values())

    def advance(self, residuals: Mapping[int, Residual], bounds: Bounds) -> dict[int, Residual]:
        """The residuals without the first ``steps`` steps. ``bounds`` must know these, and ``reach`` more."""
        if self._depth > _DEEPEST_UNBOUNDED_NESTING:
            raise ResidualTooLargeError
        futures = {future for residual in residuals.values() for term in residual for future in term}
        columns: dict[tuple[int, int], list[Residual]] = {}
        for number, sign in self._needed(futures):
            columns[number, sign] = self._column(number, sign, columns, bounds)

        def substituted(residual: Residual) -> Residual:
            whole: Residual = {}
            for term, number in residual.items():
                product = {_NOTHING: number}
                for future in term:
                    product = _join(MIN, product, self._at(columns, *future))
                whole = _join(MAX, whole, product)
            return _pruned(whole)

        return {key: substituted(residual) for key, residual in residuals.items()}

    def _needed(self, futures: Iterable[FutureValue]) -> list[tuple[int, int]]:
        needed = {(future.primitive, future.sign) for future in futures}
        for number in sorted(self._open, reverse=True):
            primitive = self._primitives[number]
            for sign in (1, -1):
                if (number, sign) in needed:
                    passed = -sign if isinstance(primitive, Affine) else sign
                    needed.update((operand, passed) for operand in primitive.operands)
        return sorted(needed)

    def _at(self, columns: Mapping[tuple[int, int], list[Residual]], number: int, sign: int, step: int) -> Residual:
        return columns[number, sign][step] if step < self.steps else pending(number, sign, step - self.steps)

    def _column(
        self, number: int, sign: int, columns: Mapping[tuple[int, int], list[Residual]], bounds: Bounds
    ) -> list[Residual]:
        """The residual of ``sign`` times a primitive, at each of the steps that go."""
        primitive, steps = self._primitives[number], range(self.steps)
        if number not in self._open:
            known = sign * bounds.values[bounds.rows[number][LOWER] :][: self.steps]
            return [{_NOTHING: value} if value > -math.inf else {} for value in known.tolist()]

        def at(operand: int, step: int) -> Residual:
            return self._at(columns, operand, sign, step)

        def extend(rest: Residual, step: int, inside: bool = True) -> Residual:
            """A window or an until from this step, given the same from the next."""
            if isinstance(primitive, Window):
                return _join(sign * primitive.sign, rest, at(primitive.operands[0], step)) if inside else rest
            left, right = primitive.operands
            held = _join(sign * MIN, rest, at(left, step))
            return _join(sign * MAX, held, at(right, step)) if inside else held

        match primitive:
            case Affine(operands=(operand,)):
                return columns[operand, -sign]
            case Extreme(kind, operands):
                rows = zip(*(columns[operand, sign] for operand in operands), strict=True)
                return [reduce(lambda one, other: _join(sign * kind, one, other), row) for row in rows]
            case _ if is_unbounded(primitive):
                column = [pending(number, sign)]
                for step in reversed(steps):
                    column.append(extend(column[-1], step))
                return column[:0:-1]
            case Window(first=first, last=int(last)) | Until(first=first, last=last) if last <= _WIDEST_WINDOW:
                column = [at(primitive.operands[-1], step + last) for step in steps]
                for ahead in reversed(range(last)):
                    column = [extend(column[step], step + ahead, ahead >= first) for step in steps]
                return column
        raise ResidualTooLargeError

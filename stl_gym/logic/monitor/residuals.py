"""Formula progression (Bacchus and Kabanza, 2000) for robustness: what is left once the first steps are known.

That residual is a maximum of minima of numbers and of future values.
Minima distribute over maxima, so terms with the same later values merge. A residual's size thus depends on the
formula, not on how many steps it sums up. That of ``F (p & G q)`` is ``max(a, min(b, G q), F (p & G q))`` for ever.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from stl_gym.logic.monitor.bounds import LOWER, Bounds, TimeInvariant, is_unbounded
from stl_gym.logic.monitor.circuit import needed
from stl_gym.logic.semantics.primitives import MAX, MIN, Affine, Constant, Extreme, Graph, Input, Until, Window

_MOST_TERMS = 256
_WIDEST_WINDOW = 64
_DEEPEST_UNBOUNDED_NESTING = 12


class FutureValue(NamedTuple):
    """A primitive's value at a step that is still held, times a sign."""

    primitive: int
    sign: int
    step: int


Residual = dict[frozenset[FutureValue], float]  # max over the terms of min(number, *values)
_Terms = Mapping[int, Sequence[frozenset[FutureValue]]]
_NOTHING = frozenset[FutureValue]()


class ResidualTooLargeError(Exception):
    """A residual would grow so large that keeping the steps is cheaper."""


def pending(primitive: int, sign: int, step: int = 0) -> Residual:
    """The residual that is just ``sign`` times a primitive's value at ``step``."""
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
    Windows that look back count too, since the last step held must see nothing that is known.
    """

    def __init__(self, graph: Graph, roots: Iterable[int], steps: int) -> None:
        self.steps, self._primitives = steps, graph.primitives
        self._open: set[int] = set()  # those that hold an unbounded operator, and so never become a number
        reaches, depths = dict[int, int](), dict[int, int]()
        for number in needed(graph, roots):
            primitive = graph.primitives[number]
            if is_unbounded(primitive) or self._open.intersection(primitive.operands):
                self._open.add(number)
            ahead = 0 if is_unbounded(primitive) else getattr(primitive, "last", 0) or getattr(primitive, "first", 0)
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
        wanted = {(future.primitive, future.sign) for future in futures}
        for number in sorted(self._open, reverse=True):
            primitive = self._primitives[number]
            for sign in (1, -1):
                if (number, sign) in wanted:
                    passed = -sign if isinstance(primitive, Affine) else sign
                    wanted.update((operand, passed) for operand in primitive.operands)
        return sorted(wanted)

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
            """The expansion law: a window or an until from this step, given the same from the next."""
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


class ResidualBounds:
    """The monitor's last stage: from the bounds on the held steps, through residuals and connectives, to step 0.

    Residuals are keyed by the leaves of ``invariant``. Their numbers are inputs, so only new terms recompile.
    """

    def __init__(self, invariant: TimeInvariant) -> None:
        self._connectives = invariant.connectives
        # A G is summed up as the ways to violate it, which are few where the ways to satisfy it are many.
        leaves = {number: invariant.primitives[leaf] for number, leaf in invariant.leaves.items()}
        self._signs = {number: leaf.sign if isinstance(leaf, Window) else 1 for number, leaf in leaves.items()}
        self.first_residuals = {number: pending(invariant.leaves[number], sign) for number, sign in self._signs.items()}
        self._terms: _Terms = {}

    def prepare(self, residuals: Mapping[int, Residual], held: Bounds) -> None:
        """Take new residuals, whose future values will be read from ``held``."""
        terms = {number: sorted(residual, key=sorted) for number, residual in residuals.items()}
        futures = sorted({future for each in terms.values() for term in each for future in term})
        if terms != self._terms:
            self._compile(terms, futures)
        self._rows = np.array([row + future.step for future in futures for row in held.rows[future.primitive]], int)
        numbers = [residuals[number][term] for number, each in terms.items() for term in each]
        self._inputs = np.concatenate([np.empty(len(self._rows)), np.repeat(numbers, 2)])[None, None]

    def run(self, held: Bounds) -> None:
        """Compute the bounds that `of` gives, from the present values of ``held``."""
        self._inputs[0, 0, : len(self._rows)] = held.values[self._rows]
        self._bounds.run(self._inputs)

    def of(self, primitive: int) -> tuple[float, float]:
        """The bounds on a leaf or a connective of the source."""
        return self._bounds.of(self._numbers[primitive], 0)

    def _compile(self, terms: _Terms, futures: Sequence[FutureValue]) -> None:
        graph, numbers = Graph(), {}

        def signed(sign: int, primitive: int) -> int:
            return primitive if sign > 0 else graph.add(Affine(-1.0, 0.0, (primitive,)))

        values = {future: signed(future.sign, graph.add(Input(column))) for column, future in enumerate(futures)}
        column = len(futures)
        for number, each in terms.items():
            options = [graph.add(Constant(-math.inf))]
            for term in each:
                options.append(
                    graph.add(Extreme(MIN, (graph.add(Input(column)), *(values[future] for future in term))))
                )
                column += 1
            numbers[number] = signed(self._signs[number], graph.add(Extreme(MAX, tuple(options))))
        for number, connective in self._connectives.items():
            operands = tuple(numbers[operand] for operand in connective.operands)
            numbers[number] = graph.add(connective._replace(operands=operands))  # type: ignore[arg-type]
        self._terms, self._numbers, self._bounds = terms, numbers, Bounds(graph, numbers.values(), 1)

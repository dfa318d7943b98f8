"""Atoms along the straight segment from the previous sample to the present one.

This is exact for atoms that are linear or quadratic in the position, or the square root of a quadratic, as a
disc is. Any other atom is read at `_POINTS_A_STEP` points of each step.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import combinations, groupby
from typing import NamedTuple

import numpy as np

from stl_gym.logic import formula as f
from stl_gym.logic.semantics.primitives import (
    MAX,
    MIN,
    Affine,
    Arithmetic,
    Constant,
    Graph,
    Input,
    Margin,
    Pad,
    PastWindow,
    Previous,
    Since,
    Until,
    Window,
)
from stl_gym.logic.semantics.step_minima import TINY
from stl_gym.logic.syntax.expression import Expression, Signal, apply

_POINTS_A_STEP = 32
_ROUNDING = 1e-9  # at a computed root, a margin below this counts as 0


@dataclass(frozen=True)
class Literal:
    """An atom that reads the position. Its margin is a constant plus a sum of primitives, each times a factor."""

    terms: tuple[tuple[int, float], ...]
    constant: float
    holds_at_zero: bool
    name: f.Formula = field(compare=False)  # the region or comparison that it is part of, with its sign


class Facts(NamedTuple):
    """What a primitive reads at its own step."""

    degree: float  # as a polynomial in the position: 0 if it does not read it, and infinite if it is none
    reads_others: bool  # than the position
    is_temporal: bool  # it also looks at other steps


def relative_position(name: str) -> tuple[str, str]:
    """The signals for the position as seen from something that moves. Like x and y, they run straight in a step."""
    return f"x@{name}", f"y@{name}"


class Segments:
    def __init__(self, graph: Graph, columns: Sequence[int]) -> None:
        """``columns`` are those of the position, and then those of any `relative_position`."""
        self._graph, self._columns = graph, columns
        self._facts: list[Facts] = []
        self._corners: dict[tuple[Literal, ...], dict[tuple[int, int], np.ndarray]] = {}

    def facts(self, number: int) -> Facts:
        for primitive in self._graph.primitives[len(self._facts) : number + 1]:
            below = [self._facts[operand] for operand in primitive.operands]
            degree = max((each.degree for each in below), default=0)
            facts = Facts(degree, any(each.reads_others for each in below), any(each.is_temporal for each in below))
            match primitive:
                case Input(column):
                    facts = Facts(column in self._columns, column not in self._columns, False)
                case Window() | Until() | PastWindow() | Since() | Pad():
                    facts = Facts(0, False, True)
                case Arithmetic("*"):
                    facts = facts._replace(degree=below[0].degree + below[1].degree)
                case Arithmetic(name) if degree and name not in "+-" and (name != "/" or below[1].degree):
                    facts = facts._replace(degree=math.inf)
            self._facts.append(facts)
        return self._facts[number]

    def literal(self, margin: Margin, name: f.Formula) -> Literal:
        return self._expanded(Literal(((margin.operands[0], margin.scale),), margin.offset, margin.holds_at_zero, name))

    def split(self, literal: Literal) -> tuple[int, Literal, Literal] | None:
        """Two literals whose greatest (`MAX`) or least (`MIN`) this is, if it takes an abs, a min or a max."""
        for position, (term, factor) in enumerate(literal.terms):
            primitive = self._graph.primitives[term]
            if isinstance(primitive, Arithmetic) and primitive.name in ("abs", "min", "max") and self._moves(term):
                rest, (one, *other) = literal.terms[:position] + literal.terms[position + 1 :], primitive.operands
                sides = (one, factor), (other[0], factor) if other else (one, -factor)
                first, second = (self._expanded(replace(literal, terms=(*rest, side))) for side in sides)
                return MAX if (factor > 0) == (primitive.name != "min") else MIN, first, second
        return None

    def line(self, literal: Literal) -> tuple[float, float, float] | None:
        """The unit normal and the offset of a literal that is a fixed half-plane."""
        factors = [0.0, 0.0]
        for term, factor in literal.terms:
            primitive = self._graph.primitives[term]
            if not (isinstance(primitive, Input) and primitive.column in self._columns[:2]):
                return None
            factors[self._columns.index(primitive.column)] = factor
        length = math.hypot(*factors)
        return (factors[0] / length, factors[1] / length, literal.constant / length) if length else None

    def is_round(self, literal: Literal) -> bool:
        """Whether a literal is the inside or the outside of a fixed disc, and so has a value everywhere."""
        is_fixed = not any(self.facts(term).reads_others for term, _ in literal.terms)
        if not (is_fixed and self._degree(literal) > 2 and (root := self._square_root(literal))):
            return False
        match self._graph.primitives[root[0]]:
            case Arithmetic("+", squares):
                parts = (self._graph.primitives[square] for square in squares)
                return all(part == Arithmetic("*", part.operands[:1] * 2) for part in parts)
        return False

    def corners(self, literals: Sequence[Literal]) -> dict[tuple[int, int], np.ndarray]:
        """If literals are the outsides of a convex polygon's sides: its corners, by their two sides' positions."""
        if (key := tuple(literals)) not in self._corners:
            self._corners[key] = _corners([self.line(literal) for literal in literals])
        return self._corners[key]

    def lies_beyond(self, polygon: Sequence[Literal], sides: Sequence[Literal]) -> bool:
        """Whether one of the sides fails all over a polygon, which is given as for `corners`."""
        corners, lines = list(self.corners(polygon).values()), filter(None, map(self.line, sides))
        return bool(corners) and any((np.array(corners) @ line).max() < 0 for line in lines)

    def at_sample(self, literal: Literal) -> int:
        return self._margin(self._sum(literal.terms, literal.constant), literal)

    def failure(self, literal: Literal, share: float) -> int:
        """The margin by which a literal fails at this share of the step."""
        opposite = replace(literal, holds_at_zero=not literal.holds_at_zero)
        return self._margin(self._affine(self._value(literal, share), -1), opposite)

    def least(self, literals: Sequence[Literal]) -> int | None:
        """The margin of a disjunction on the whole segment, if a closed form gives it."""
        if len(literals) == 1:
            value = self._lowest(literals[0])
            return None if value is None else self._margin(value, literals[0])
        if any(self._degree(literal) > 1 for literal in literals):
            return None
        # By Helly's theorem on the line, the least of the greatest of several lines is that of some two of them.
        pairs = self._pairs(literals)
        paired = {literal for pair in pairs for literal in pair}
        values = [self._apply("two_lines", *self._ends(one), *self._ends(other)) for one, other in pairs]
        values += [self._apply("min", *self._ends(literal)) for literal in literals if literal not in paired]
        greatest = reduce(lambda one, other: self._apply("max", one, other), values)
        return self._margin(greatest, max(literals, key=lambda literal: literal.holds_at_zero))

    def critical_points(self, literals: Sequence[Literal]) -> Iterator[dict[Literal, int]]:
        """The literals' margins at enough points to decide any formula of them: where one of them ceases to hold."""
        lowest = {literal: self._lowest(literal) for literal in literals}
        count = _POINTS_A_STEP if None in lowest.values() else 1
        for share in np.linspace(0, 1, count + 1).tolist():
            yield {literal: self._margin(self._value(literal, share), literal) for literal in literals}
        for falling, floor in lowest.items():
            if floor is None:
                continue
            point, margins = self._point(self._root(falling)), {}
            for literal in literals:
                value = self._sum(self._moved(literal.terms, point), literal.constant)
                if literal == falling:  # 0 would tell the optimiser nothing, so at its root it counts as at its worst
                    plunge = self._affine(value, 1 / TINY, -_ROUNDING / TINY)
                    value = self._apply("min", value, self._apply("max", floor, plunge))
                elif not falling.holds_at_zero:  # an edge that they share decides as it is written
                    value = self._affine(value, 1, _ROUNDING if literal.holds_at_zero else -_ROUNDING)
                margins[literal] = self._margin(value, literal)
            yield margins

    def _pairs(self, literals: Sequence[Literal]) -> list[tuple[Literal, Literal]]:
        """The pairs that could hold a path between them.

        The two faces of a thin wall cannot. Left in, they would give every crossing the same margin, and no gradient.
        """
        lines = {literal: self.line(literal) for literal in literals}
        names = [literal.name if isinstance(_atom(literal), f.Region) else None for literal in literals]
        order = sorted(range(len(literals)), key=lambda position: names.index(names[position]))
        shapes = [[literals[i] for i in members] for _, members in groupby(order, key=names.__getitem__)]
        pairs = [(one, other) for first, second in combinations(shapes, 2) for one in first for other in second]
        for sides in shapes:
            corners = self.corners(sides) or combinations(range(len(sides)), 2)
            pairs += [(sides[one], sides[other]) for one, other in corners]
        return [(one, other) for one, other in pairs if not _leave_a_gap(lines[one], lines[other])]

    def _lowest(self, literal: Literal) -> int | None:
        """The least margin of one literal."""
        if (degree := self._degree(literal)) <= 2:
            shares = (0, 1) if degree <= 1 else (0, 0.5, 1)
            return self._apply("min" if degree <= 1 else "parabola", *(self._value(literal, at) for at in shares))
        if (root := self._square_root(literal)) is None:
            return None
        square, factor, rest = root
        signed = replace(literal, terms=((square, math.copysign(1, factor)),), constant=0.0)
        extreme = self._apply("parabola", *(self._value(signed, share) for share in (0, 0.5, 1)))
        distance = self._apply("sqrt", self._apply("max", self._affine(extreme, signed.terms[0][1]), self._number(0)))
        return self._sum([(distance, factor), *((self._previous(term), each) for term, each in rest)], literal.constant)

    def _square_root(self, literal: Literal) -> tuple[int, float, list[tuple[int, float]]] | None:
        """If one term moves, and is the root of a quadratic: that quadratic, the term's factor, and the other terms."""
        moving = [(term, factor) for term, factor in literal.terms if self._moves(term)]
        match self._graph.primitives[moving[0][0]]:
            case Arithmetic("sqrt", (square,)) if len(moving) == 1 and self.facts(square).degree <= 2:
                return square, moving[0][1], [term for term in literal.terms if term not in moving]
        return None

    def _root(self, literal: Literal) -> int:
        """The share of the step at which a literal first fails, having held. If it does not, any share will do."""
        if root := self._degree(literal) > 2 and self._square_root(literal):
            square, factor, terms = root  # squaring each side, with its sign, keeps the roots
            rest = self._sum(terms, literal.constant)
            squared = self._apply("*", rest, self._apply("abs", rest))
            literal = replace(literal, terms=((square, factor * abs(factor)), (squared, 1.0)), constant=0.0)
        literal = replace(literal, constant=literal.constant + _ROUNDING * literal.holds_at_zero)
        shares = {"start": 0, "end": 1} | ({"middle": 0.5} if self._degree(literal) > 1 else {})
        values = {name: self._value(literal, share) for name, share in shares.items()}
        return self._substituted(_QUADRATIC_ROOT if "middle" in shares else _LINEAR_ROOT, values)

    def _ends(self, literal: Literal) -> tuple[int, int]:
        return self._value(literal, 0), self._value(literal, 1)

    def _value(self, literal: Literal, share: float) -> int:
        """The margin at this share of the step."""
        if share == 0:
            return self._previous(self._sum(literal.terms, literal.constant))
        inputs = [self._graph.add(Input(column)) for column in self._columns]
        point = {x: self._sum([(self._previous(x), 1 - share), (x, share)]) if share < 1 else x for x in inputs}
        return self._sum(self._moved(literal.terms, point), literal.constant)

    def _point(self, share: int) -> dict[int, int]:
        """The position, at a share of the step that is itself a primitive."""
        starts = {(x := self._graph.add(Input(column))): self._previous(x) for column in self._columns}
        ways = {x: self._apply("*", share, self._apply("-", x, start)) for x, start in starts.items()}
        return {x: self._apply("+", starts[x], way) for x, way in ways.items()}

    def _moved(self, terms: Iterable[tuple[int, float]], point: Mapping[int, int]) -> list[tuple[int, float]]:
        """Terms at another position, with all other signals as they were at the previous sample."""
        graph, moved = self._graph, dict(point)
        for number in graph.spans(term for term, _ in terms if term not in moved):
            primitive = graph.primitives[number]
            if isinstance(primitive, Input):
                moved[number] = moved[number] if number in moved else self._previous(number)
            else:
                operands = tuple(moved[operand] for operand in primitive.operands)
                moved[number] = graph.add(primitive._replace(operands=operands))  # type: ignore[arg-type]
        return [(moved[term], factor) for term, factor in terms]

    def _expanded(self, literal: Literal) -> Literal:
        """With sums and constant factors multiplied out, so that equal atoms are equal however they are written."""
        pending, terms, constant = dict[int, float](), [], literal.constant
        more: Sequence[tuple[int, float]] = literal.terms
        while more or pending:
            for operand, factor in more:
                pending[operand] = pending.get(operand, 0.0) + factor
            factor, more = pending.pop(number := max(pending)), ()
            match self._graph.primitives[number]:
                case Constant(value):
                    constant += factor * value
                case Affine(scale, offset, (operand,)):
                    more, constant = [(operand, factor * scale)], constant + factor * offset
                case Arithmetic("+" | "-" as name, (left, right)):
                    more = [(left, factor), (right, factor if name == "+" else -factor)]
                case Arithmetic("/", (left, right)) if divisor := getattr(self._graph.primitives[right], "value", 0):
                    more = [(left, factor / divisor)]
                case _ if factor:
                    terms.append((number, factor))
        return replace(literal, terms=tuple(reversed(terms)), constant=constant)

    def _substituted(self, expression: Expression, values: Mapping[str, int]) -> int:
        """An expression's primitive, with primitives for its signals."""
        own = Graph(list(values))
        root, numbers = own.add_expression(expression), list[int]()
        for primitive in own.primitives:
            if isinstance(primitive, Input):
                numbers.append(list(values.values())[primitive.column])
            else:
                operands = tuple(numbers[operand] for operand in primitive.operands)
                numbers.append(self._graph.add(primitive._replace(operands=operands)))  # type: ignore[arg-type]
        return numbers[root]

    def _sum(self, terms: Iterable[tuple[int, float]], constant: float = 0.0) -> int:
        parts = [self._affine(term, factor, 0.0 if k else constant) for k, (term, factor) in enumerate(terms)]
        return reduce(lambda one, other: self._apply("+", one, other), parts) if parts else self._number(constant)

    def _margin(self, value: int, literal: Literal) -> int:
        number = self._graph.add(Margin(1.0, 0.0, literal.holds_at_zero, (value,)))
        self._graph.atoms.setdefault(number, _atom(literal))
        return number

    def _degree(self, literal: Literal) -> float:
        return max((self.facts(term).degree for term, _ in literal.terms), default=0)

    def _moves(self, number: int) -> bool:
        return self.facts(number).degree > 0

    def _previous(self, number: int) -> int:
        return self._graph.add(Previous(None, (number,)))

    def _number(self, value: float) -> int:
        return self._graph.add(Constant(float(value)))

    def _affine(self, number: int, scale: float, offset: float = 0.0) -> int:
        return number if (scale, offset) == (1, 0) else self._graph.add(Affine(scale, offset, (number,)))

    def _apply(self, name: str, *operands: int) -> int:
        return self._graph.add(Arithmetic(name, operands))


def is_outside(name: f.Formula) -> bool:
    return isinstance(name, f.Not) and isinstance(name.operand, f.Region)


def _atom(literal: Literal) -> f.Formula:
    return literal.name.operand if isinstance(literal.name, f.Not) else literal.name


Line = tuple[float, float, float] | None


def _leave_a_gap(one: Line, other: Line) -> bool:
    """Whether two half-planes face apart and do not overlap."""
    if one is None or other is None:
        return False
    return abs(one[0] + other[0]) + abs(one[1] + other[1]) < TINY and one[2] + other[2] <= 0


def _corners(lines: Sequence[Line]) -> dict[tuple[int, int], np.ndarray]:
    """Each corner is (x, y, 1) times a positive number."""
    if len(lines) < 3 or None in lines:
        return {}
    table = np.array(lines)
    order = np.argsort(np.arctan2(table[:, 1], table[:, 0]))
    sides, following = table[order], table[np.roll(order, -1)]
    corners = np.cross(sides, following)
    if corners[:, 2].min() < TINY:
        return {}
    # Each corner must lie inside the side after its own two; then no side is redundant.
    depths = (corners * np.roll(following, -1, axis=0)).sum(axis=1)
    pairs = zip(order.tolist(), np.roll(order, -1).tolist(), strict=True)
    return dict(zip(pairs, corners, strict=True)) if depths.max() < 0 else {}


def _share(above: Expression, below: Expression, least: float) -> Expression:
    return apply("min", apply("max", above / apply("max", below, least), 0), 1)


def _quadratic_root(start: Expression, middle: Expression, end: Expression) -> Expression:
    """The falling root. Its two usual forms each lose all precision somewhere, so this is their weighted mean."""
    curvature = 2 * (start + end) - 4 * middle
    linear = end - start - curvature
    root = apply("sqrt", apply("max", linear * linear - 4 * curvature * start, 0))
    first, second = root - linear, -2 * curvature
    return _share(2 * start * first + (linear + root) * second, first * first + second * second, TINY**2)


_START, _MIDDLE, _END = map(Signal, ("start", "middle", "end"))
_LINEAR_ROOT, _QUADRATIC_ROOT = _share(_START, _START - _END, TINY), _quadratic_root(_START, _MIDDLE, _END)

"""The meaning of every operator, stated once, as a graph of a few primitives.

A back end supplies only the primitives. Each stands for a signal: one number at each step.
Negation is pushed down to the atoms, so every primitive above them is monotone in the margins.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from stl_gym.errors import StlGymError, nearest_hint
from stl_gym.logic import formula as f
from stl_gym.logic.expression import Expression, Number, Operation, Signal

MAX, MIN = 1, -1


class Input(NamedTuple):
    column: int
    operands: tuple[()] = ()


class Constant(NamedTuple):
    value: float
    operands: tuple[()] = ()


class Arithmetic(NamedTuple):
    name: str  # a key of `OPERATORS` or `FUNCTIONS`
    operands: tuple[int, ...]


class Affine(NamedTuple):
    scale: float
    offset: float
    operands: tuple[int]


class Margin(NamedTuple):
    """An atom's robustness, ``scale * operand + offset``. It must be finite."""

    scale: float
    offset: float
    holds_at_zero: bool
    operands: tuple[int]


class Extreme(NamedTuple):
    """The greatest (`MAX`) or least (`MIN`) operand."""

    sign: int
    operands: tuple[int, ...]


class Window(NamedTuple):
    """The extreme of the operand from ``first`` to ``last`` steps ahead; None is the end of the trace."""

    sign: int
    first: int
    last: int | None
    operands: tuple[int]


class Until(NamedTuple):
    """The best, over k from ``first`` to ``last``, of: the right operand at k, and the left one before k."""

    first: int
    last: int
    operands: tuple[int, int]


class Pad(NamedTuple):
    """The operand, continued past the end of the trace by ``value``."""

    value: float
    operands: tuple[int]


Primitive = Input | Constant | Arithmetic | Affine | Margin | Extreme | Window | Until | Pad
Span = tuple[int, int]  # the first and the last step at which a primitive is read


class Graph:
    """Primitives for traces of one length, by number. Operands come first, and equal primitives are one."""

    def __init__(self, signals: Sequence[str], regions: Mapping[str, f.Formula], length: int = 1) -> None:
        self.length = length
        self.primitives: list[Primitive] = []
        self.atoms: dict[int, f.Formula] = {}  # what each margin stands for, for messages
        self._columns = {name: column for column, name in enumerate(signals)}
        self._regions = regions
        self._numbers: dict[tuple[type, Primitive], int] = {}
        self._lowered: dict[object, int] = {}

    def add_formula(self, formula: f.Formula) -> int:
        return self._lower(formula, 1, 0)

    def add_expression(self, expression: Expression) -> int:
        if expression not in self._lowered:
            for link in expression.chain() if isinstance(expression, Operation) else [expression]:
                self._lowered[link] = self.add(self._arithmetic(link))
        return self._lowered[expression]

    def spans(self, roots: Iterable[int]) -> dict[int, Span]:
        """The primitives that the roots need, operands first. Roots are judged at step 0, unless mapped to a span."""
        spans = dict(roots) if isinstance(roots, Mapping) else dict.fromkeys(roots, (0, 0))
        needed, pending = set(spans), list(spans)
        while pending:
            fresh = set(self.primitives[pending.pop()].operands) - needed
            needed |= fresh
            pending += fresh
        for number in sorted(needed, reverse=True):
            if number in spans:
                for operand, (start, stop) in self._reads(self.primitives[number], *spans[number]):
                    if start <= stop:
                        known_start, known_stop = spans.get(operand, (start, stop))
                        spans[operand] = min(start, known_start), max(stop, known_stop)
        return dict(sorted(spans.items()))

    def _reads(self, primitive: Primitive, start: int, stop: int) -> list[tuple[int, Span]]:
        end = self.length - 1
        match primitive:
            case Window(_, first, last, (operand,)):
                return [(operand, (start + first, end if last is None else stop + last))]
            case Until(first, last, (left, right)):
                return [(left, (start, stop + last - 1)), (right, (start + first, stop + last))]
            case Pad(_, (operand,)):
                return [(operand, (start, min(stop, end)))]
        return [(operand, (start, stop)) for operand in primitive.operands]

    def add(self, primitive: Primitive) -> int:
        number = self._numbers.setdefault((type(primitive), primitive), len(self.primitives))
        if number == len(self.primitives):
            self.primitives.append(primitive)
        return number

    def _arithmetic(self, expression: Expression) -> Primitive:
        add = self.add_expression
        match expression:
            case Number(value):
                return Constant(value)
            case Signal(name) if name not in self._columns:  # a formula's own names are checked before
                raise StlGymError(f"A region needs the signal {name!r}. {nearest_hint(name, self._columns)}")
            case Signal(name):
                return Input(self._columns[name])
            case Operation("neg", (x,)):
                return Affine(-1.0, 0.0, (add(x),))
            case Operation("+", (x, Number(value)) | (Number(value), x)):
                return Affine(1.0, value, (add(x),))
            case Operation("-", (x, Number(value))):
                return Affine(1.0, -value, (add(x),))
            case Operation("*", (x, Number(value)) | (Number(value), x)):
                return Affine(value, 0.0, (add(x),))
            case Operation("tan", (x,)):
                return Arithmetic("/", tuple(self.add(Arithmetic(name, (add(x),))) for name in ("sin", "cos")))
            case Operation(name, operands):
                return Arithmetic(name, tuple(map(add, operands)))
        raise TypeError(f"Cannot lower a {type(expression).__name__}.")

    def _lower(self, formula: f.Formula, sign: int, missing: float) -> int:
        """The primitive for ``sign`` times the robustness.

        ``missing`` is what that primitive counts for at steps past the end of the trace. The nearest
        operator with no interval sets it; outside any it is 0, and no window passes the end.
        """
        key = formula, sign, missing
        if key not in self._lowered:
            self._lowered[key] = self._meaning(formula, sign, missing)
        return self._lowered[key]

    def _meaning(self, formula: f.Formula, sign: int, missing: float) -> int:
        def lower(part: f.Formula, flip: int = 1) -> int:
            return self._lower(part, sign * flip, missing)

        def either(*operands: int) -> int:
            return self.add(Extreme(MAX * sign, operands))

        def both(*operands: int) -> int:
            return self.add(Extreme(MIN * sign, operands))

        match formula:
            case f.Truth(value):
                return self.add(Constant(sign * (math.inf if value else -math.inf)))
            case f.Region(name):
                known = len(self.primitives)
                inside = lower(self._regions[name])
                self.atoms.update(dict.fromkeys(range(known, len(self.primitives)), formula))
                return inside
            case f.Comparison():
                return self._margin(formula, sign)
            case f.Not(operand):
                return lower(operand, -1)
            case f.And(operands):
                return both(*map(lower, operands))
            case f.Or(operands):
                return either(*map(lower, operands))
            case f.Implies(left, right):
                return either(lower(left, -1), lower(right))
            case f.Iff(left, right):
                return both(either(lower(left, -1), lower(right)), either(lower(right, -1), lower(left)))
            case f.Next(operand):
                return self._window(MAX, operand, (1, 1), sign, missing)
            case f.Eventually(operand, interval):
                return self._window(MAX, operand, interval, sign, missing)
            case f.Always(operand, interval):
                return self._window(MIN, operand, interval, sign, missing)
            case f.ExclusiveUntil(left, right, interval):
                return self._until(left, [right], interval, sign, missing)
            case f.Until(left, right, interval):
                return self._until(left, [left, right], interval, sign, missing)
            case f.WeakUntil(left, right):
                return either(self._until(left, [right], None, sign, 0), self._window(MIN, left, None, sign, 0))
            case f.Release(left, right):
                return self._until(left, [right], None, -sign, 0, flip=-1)
            case f.StrongRelease(left, right):
                return self._until(right, [left, right], None, sign, 0)
        raise TypeError(f"Cannot lower a {type(formula).__name__}.")

    def _margin(self, comparison: f.Comparison, sign: int) -> int:
        scale = float(sign if ">" in comparison.relation else -sign)
        match comparison.left, comparison.right:
            case left, Number(bound):
                operand, offset = self.add_expression(left), -scale * bound
            case left, right:
                sides = self.add_expression(left), self.add_expression(right)
                operand, offset = self.add(Arithmetic("-", sides)), 0.0
        number = self.add(Margin(scale, offset, ("=" in comparison.relation) == (sign > 0), (operand,)))
        self.atoms.setdefault(number, comparison)
        return number

    def _padded(self, operand: int, missing: float) -> int:
        return self.add(Pad(missing, (operand,))) if missing else operand

    def _window(self, kind: int, body: f.Formula, interval: f.Interval | None, sign: int, missing: float) -> int:
        kind *= sign
        if interval is None:  # missing steps never count against a G, nor in favour of an F
            return self.add(Window(kind, 0, None, (self._lower(body, sign, -kind * math.inf),)))
        return self.add(Window(kind, *interval, (self._padded(self._lower(body, sign, missing), missing),)))

    def _until(
        self,
        kept: f.Formula,
        taken: list[f.Formula],
        interval: f.Interval | None,
        sign: int,
        missing: float,
        flip: int = 1,
    ) -> int:
        """``kept Ux (all of taken)``, with every operand negated if ``flip`` is -1."""
        missing = sign * missing if interval else -math.inf
        first, last = interval or (0, self.length - 1)
        goals = tuple(self._lower(part, flip, missing) for part in taken)
        result = self._padded(goals[0] if len(goals) == 1 else self.add(Extreme(MIN, goals)), missing)
        if last > 0:
            result = self.add(Until(first, last, (self._padded(self._lower(kept, flip, missing), missing), result)))
        # Above an until's own operands, a negation has nowhere to go, so it stays as arithmetic.
        return result if sign > 0 else self.add(Affine(-1.0, 0.0, (result,)))

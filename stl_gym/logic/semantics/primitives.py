"""The few primitives that formulas are lowered to. Each stands for a signal: one number at each step.

A back end supplies only these.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from numbers import Real
from typing import NamedTuple

from stl_gym.errors import StlGymError, nearest_hint
from stl_gym.logic.formula import Formula
from stl_gym.logic.syntax.expression import SMALL_POWERS, Expression, Number, Operation, Signal

MAX, MIN = 1, -1


class Input(NamedTuple):
    """A column of the trace."""

    column: int
    operands: tuple[()] = ()


class Constant(NamedTuple):
    """The same value at every step."""

    value: float
    operands: tuple[()] = ()


class Arithmetic(NamedTuple):
    """An elementwise function of the operands."""

    # A key of `OPERATORS`, `FUNCTIONS` or `step_minima.STEP_MINIMA`; or "equal", which is certain at 0 and
    # otherwise -|x|; or "boolean", which is certain at 1, its negative at 0, and otherwise NaN.
    # Certain is the back ends' stand-in for infinity, `instructions.CERTAIN`.
    name: str
    operands: tuple[int, ...]


class Affine(NamedTuple):
    """``scale * operand + offset``. Above the atoms, it is only ever a negation."""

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


class PastWindow(NamedTuple):
    """The extreme of the operand from ``first`` to ``last`` steps ago; None is the start of the trace.

    Steps before the start are left out, and the extreme of no steps is ``-sign`` times infinity.
    """

    sign: int
    first: int
    last: int | None
    operands: tuple[int]


class Since(NamedTuple):
    """`Until` backwards in time, over the steps of a `PastWindow`: the right operand then, the left one after it."""

    first: int
    last: int | None
    operands: tuple[int, int]


class Pad(NamedTuple):
    """The operand, continued past the end of the trace by ``value``."""

    value: float
    operands: tuple[int]


class Previous(NamedTuple):
    """The operand one step earlier. At step 0 it is ``initial``, or with None the operand itself."""

    initial: float | None
    operands: tuple[int]


Primitive = (
    Input | Constant | Arithmetic | Affine | Margin | Extreme | Window | Until | PastWindow | Since | Pad | Previous
)
Span = tuple[int, int]  # the first and the last step at which a primitive is read


def check_beta(beta: float | None) -> float:
    """The sharpness β of the smooth extremes (log-sum-exp) as a float. None, for exact robustness, gives infinity."""
    if beta is None:
        return math.inf
    if not ((type(beta) is float or isinstance(beta, Real)) and 0 < beta < math.inf):
        raise StlGymError(f"beta must be a positive number, or None for exact robustness, not {beta!r}.")
    return float(beta)


def steps_ago(last: int | None, step: int) -> int:
    """How far a window that ends ``last`` steps ago reaches back from this step."""
    return step if last is None else min(last, step)


def expand_until(until: Until, at: Callable[[int, int], int], extreme: Callable[[int, list[int]], int]) -> int:
    """An until as a maximum of minima, which is what defines its smooth robustness.

    ``at(side, k)`` gives the left (0) or right (1) operand ``k`` steps ahead, and ``extreme(sign, values)`` joins
    values. Both return the back end's own handles, and so does this.
    """
    options, held = [], list[int]()
    for ahead in range(until.last + 1):
        if ahead:
            held = [extreme(MIN, [*held, at(0, ahead - 1)])]
        if ahead >= until.first:
            options.append(extreme(MIN, [*held, at(1, ahead)]))
    return extreme(MAX, options)


class Graph:
    """Primitives for traces of one length, by number. Operands come first, and equal primitives are one."""

    def __init__(self, signals: Sequence[str] = (), length: int = 1) -> None:
        self.length = length
        self.primitives: list[Primitive] = []
        self.atoms: dict[int, Formula] = {}  # what each margin stands for, for messages
        self.columns = {name: column for column, name in enumerate(signals)}
        self._numbers: dict[tuple[type, Primitive], int] = {}
        self._expressions: dict[Expression, int] = {}

    def add_expression(self, expression: Expression) -> int:
        """Add an expression's primitives, and return the number of its result."""
        if expression not in self._expressions:
            for link in expression.chain() if isinstance(expression, Operation) else [expression]:
                self._expressions[link] = self.add(self._arithmetic(link))
        return self._expressions[expression]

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
            case PastWindow(_, first, last, (operand,)):
                return [(operand, (start - steps_ago(last, start), stop - first))]
            case Since(first, last, (left, right)) if first <= stop:
                kept = 1 if last is None else max(start - last + 1, 1), stop if last != 0 else -1
                return [(left, kept), (right, (start - steps_ago(last, start), stop - first))]
            case Since():
                return []
            case Pad(_, (operand,)):
                return [(operand, (start, min(stop, end)))]
            case Previous(initial, (operand,)):
                return [(operand, (max(start - 1, 0), max(stop - 1, 0) if initial is None else stop - 1))]
        return [(operand, (start, stop)) for operand in primitive.operands]

    def add(self, primitive: Primitive) -> int:
        """The number of a primitive, which is added unless an equal one is there."""
        number = self._numbers.setdefault((type(primitive), primitive), len(self.primitives))
        if number == len(self.primitives):
            self.primitives.append(primitive)
        return number

    def extreme(self, sign: int, operands: Iterable[int | None]) -> int:
        """The greatest or the least of those operands that are not None."""
        given = tuple(operand for operand in operands if operand is not None)
        return given[0] if len(given) == 1 else self.add(Extreme(sign, given))

    def negated(self, operand: int) -> int:
        """The number of the operand's negative."""
        return self.add(Affine(-1.0, 0.0, (operand,)))

    def _power(self, base: int, exponent: int) -> int:
        return base if exponent == 1 else self.add(Arithmetic("*", (self._power(base, exponent - 1), base)))

    def _arithmetic(self, expression: Expression) -> Primitive:
        add = self.add_expression
        match expression:
            case Number(value):
                return Constant(value)
            case Signal(name) if name not in self.columns:  # a formula's own names are checked before
                raise StlGymError(f"A region needs the signal {name!r}. {nearest_hint(name, self.columns)}")
            case Signal(name):
                return Input(self.columns[name])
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
            case Operation("prev", (x,)):
                return Previous(None, (add(x),))
            case Operation("hypot", (x, y)):  # in this form, paths know a disc
                return Arithmetic(
                    "sqrt", (self.add(Arithmetic("+", (self._power(add(x), 2), self._power(add(y), 2)))),)
                )
            case Operation("clip", (x, low, high)):
                return Arithmetic("min", (self.add(Arithmetic("max", (add(x), add(low)))), add(high)))
            case Operation("pow", (x, Number(0.5))):
                return Arithmetic("sqrt", (add(x),))
            case Operation("pow", (x, Number(value))) if value in SMALL_POWERS:
                return self.primitives[self._power(add(x), int(value))]
            case Operation(name, operands):
                return Arithmetic(name, tuple(map(add, operands)))
        raise TypeError(f"Cannot lower a {type(expression).__name__}.")

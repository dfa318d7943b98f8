"""The formula tree. Nodes are immutable and interned; `docs/logic.md` gives their meaning."""

from typing import NoReturn

from stl_gym.errors import StlGymError, require_known, require_whole
from stl_gym.logic.syntax.expression import Expression, as_expression
from stl_gym.logic.syntax.node import Node, node, require_name

Interval = tuple[int, int]  # both ends included


class Formula(Node):
    """A statement about a trace. ``~``, ``&`` and ``|`` combine formulas, and ``str`` prints one."""

    def __post_init__(self) -> None:
        for child in self.children:
            if not isinstance(child, Formula):
                raise StlGymError(f"An operand of {type(self).__name__} must be a formula, not {child!r}.")

    def __bool__(self) -> NoReturn:
        raise StlGymError("A formula has no truth value. Combine formulas with ~, & and |, and judge one with check.")

    def __invert__(self) -> "Formula":
        return Not(self)

    def __and__(self, other: "Formula") -> "Formula":
        return And((self, other))

    def __or__(self, other: "Formula") -> "Formula":
        return Or((self, other))


@node
class Truth(Formula):
    value: bool


@node
class Region(Formula):
    """Being inside the region of this name."""

    name: str

    def __post_init__(self) -> None:
        require_name(self.name)


@node
class Comparison(Formula):
    left: Expression
    relation: str
    right: Expression

    def __post_init__(self) -> None:
        require_known("comparison", self.relation, ("<", "<=", ">", ">="))
        object.__setattr__(self, "left", as_expression(self.left))
        object.__setattr__(self, "right", as_expression(self.right))

    @property
    def children(self) -> tuple[Expression, Expression]:
        return self.left, self.right


@node
class Unary(Formula):
    operand: Formula

    @property
    def children(self) -> tuple[Formula]:
        return (self.operand,)


@node
class Binary(Formula):
    left: Formula
    right: Formula

    @property
    def children(self) -> tuple[Formula, Formula]:
        return self.left, self.right


@node
class Junction(Formula):
    """Two or more operands. One of the same kind is merged in, so ``a & (b & c)`` is ``a & b & c``."""

    operands: tuple[Formula, ...]

    def __post_init__(self) -> None:
        groups = (part.children if type(part) is type(self) else (part,) for part in self.operands)
        object.__setattr__(self, "operands", tuple(part for group in groups for part in group))
        if len(self.operands) < 2:
            raise StlGymError(f"{type(self).__name__} needs at least two operands.")
        super().__post_init__()

    @property
    def children(self) -> tuple[Formula, ...]:
        return self.operands


def _check_interval(formula: "TimedUnary | TimedBinary") -> None:
    if formula.interval is not None:
        if not (isinstance(formula.interval, tuple | list) and len(formula.interval) == 2):
            raise StlGymError(f"An interval is a pair (first, last), not {formula.interval!r}.")
        first, last = formula.interval
        require_whole("An interval's start", first, least=0)
        require_whole("An interval's end", last, least=0)
        if last < first:
            raise StlGymError(f"The interval [{first},{last}] ends before it starts.")
        object.__setattr__(formula, "interval", (int(first), int(last)))


@node
class TimedUnary(Unary):
    """With no interval, it runs to the end of the trace."""

    interval: Interval | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_interval(self)


@node
class TimedBinary(Binary):
    """With no interval, it runs to the end of the trace."""

    interval: Interval | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_interval(self)


class Not(Unary):
    """``!φ``"""


class Next(Unary):
    """``X φ``"""


class Eventually(TimedUnary):
    """``F[a,b] φ``"""


class Always(TimedUnary):
    """``G[a,b] φ``"""


class And(Junction):
    """``φ & ψ & ...``"""


class Or(Junction):
    """``φ | ψ | ...``"""


class Implies(Binary):
    """``φ -> ψ``"""


class Iff(Binary):
    """``φ <-> ψ``"""


class Until(TimedBinary):
    """``φ U[a,b] ψ``: φ holds up to and including the step where ψ is taken."""


class ExclusiveUntil(TimedBinary):
    """``φ Ux[a,b] ψ``: φ holds up to the step before, as in LTL."""


class WeakUntil(Binary):
    """``φ W ψ``"""


class Release(Binary):
    """``φ R ψ``"""


class StrongRelease(Binary):
    """``φ M ψ``"""

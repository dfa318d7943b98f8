"""The formula tree. Nodes are immutable and interned; `docs/logic.md` gives their meaning."""

import math
from dataclasses import replace
from typing import NoReturn

from stl_gym.errors import StlGymError, require_known
from stl_gym.logic.syntax.expression import Expression, as_expression
from stl_gym.logic.syntax.intervals import Bound as Bound
from stl_gym.logic.syntax.intervals import Interval as Interval
from stl_gym.logic.syntax.intervals import checked_interval, interval_text
from stl_gym.logic.syntax.node import Node, node, require_name
from stl_gym.logic.syntax.spellings import ATOM, PREFIX, SYNTAX, UNTIL, quote


class Formula(Node):
    """A statement about a trace. ``~``, ``&`` and ``|`` combine formulas, and ``str`` prints one."""

    def __post_init__(self) -> None:
        for child in self.children:
            if not isinstance(child, Formula):
                raise StlGymError(f"An operand of {type(self).__name__} must be a formula, not {child!r}.")
        if (interval := getattr(self, "interval", None)) is not None:
            object.__setattr__(self, "interval", checked_interval(interval))

    def _precedence(self) -> int:
        return SYNTAX.get(type(self).__name__, (ATOM,))[0]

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
    """``true`` or ``false``, with a robustness of plus or minus infinity."""

    value: bool

    def _spell(self) -> str:
        return "true" if self.value else "false"


@node
class Region(Formula):
    """Being inside the region of this name."""

    name: str

    def __post_init__(self) -> None:
        require_name(self.name)

    def _spell(self) -> str:
        return quote(self.name)


@node
class Comparison(Formula):
    """``left relation right``, where the relation is ``<``, ``<=``, ``>`` or ``>=``. A side may be a number."""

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

    def _precedence(self) -> int:
        return UNTIL  # it binds tighter than this, but `G (x > 0)` reads better than `G x > 0`

    def _spell(self) -> str:
        return f"{self.left} {self.relation} {self.right}"


@node
class Unary(Formula):
    """An operator with one operand."""

    operand: Formula

    @property
    def children(self) -> tuple[Formula]:
        return (self.operand,)

    def _spell(self) -> str:
        return operator_text(self) + ("" if isinstance(self, Not) else " ") + self.operand._as_operand(PREFIX)


@node
class Binary(Formula):
    """An operator with two operands."""

    left: Formula
    right: Formula

    @property
    def children(self) -> tuple[Formula, Formula]:
        return self.left, self.right

    def _spell(self) -> str:
        return f" {operator_text(self)} ".join([side._as_operand(self._precedence() + 1) for side in self.children])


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

    def _spell(self) -> str:
        # Brackets around an until are not needed here either, but few readers know that.
        parts = [str(part) if type(part) is Comparison else part._as_operand(PREFIX) for part in self.operands]
        return f" {operator_text(self)} ".join(parts)


@node
class TimedUnary(Unary):
    """An operator over the steps ``interval = (first, last)`` ahead. With None, it runs to the end of the trace."""

    interval: Interval | None = None


@node
class TimedBinary(Binary):
    """An operator over the steps ``interval = (first, last)`` ahead. With None, it runs to the end of the trace."""

    interval: Interval | None = None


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
    """``φ W ψ``: ``(φ Ux ψ) | G φ``."""


class Release(Binary):
    """``φ R ψ``: ``!(!φ Ux !ψ)``."""


class StrongRelease(Binary):
    """``φ M ψ``: ``ψ Ux (φ & ψ)``."""


OPERATOR_OF: dict[str, type[Formula]] = {word: globals()[name] for name, row in SYNTAX.items() for word in row[1:]}


def operator_text(formula: Formula) -> str:
    """The formula's outermost operator with its interval, such as ``F[0,10]``."""
    interval = getattr(formula, "interval", None)
    _, *words = SYNTAX[type(formula).__name__]
    return words[0] + ("" if interval is None else interval_text(interval))


def without_late_start(formula: Formula) -> Formula:
    """``F[3,inf] φ`` as ``F[3,3] F φ``, and the like. Any other formula passes through."""
    match formula:
        case TimedUnary(_, (first, math.inf)):
            return replace(formula, operand=replace(formula, interval=None), interval=(first, first))
        case TimedBinary(left, _, (first, math.inf)):
            return ExclusiveUntil(left, replace(formula, interval=None), (first, first))
    return formula

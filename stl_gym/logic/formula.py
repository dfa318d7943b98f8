"""The formula tree. Nodes are immutable and interned; `docs/logic.md` gives their meaning."""

import math
import re
from dataclasses import field, replace
from typing import NoReturn

from stl_gym.errors import StlGymError, require_known
from stl_gym.logic.syntax.expression import Expression, Number, Signal, as_expression
from stl_gym.logic.syntax.intervals import Bound as Bound
from stl_gym.logic.syntax.intervals import Interval as Interval
from stl_gym.logic.syntax.intervals import checked_interval, interval_text
from stl_gym.logic.syntax.node import Node, node, require_name
from stl_gym.logic.syntax.spellings import ATOM, PREFIX, SOFT_KEYWORDS, SYNTAX, UNTIL, quote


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

    def _side(self, operand: "Formula", least_precedence: int) -> str:
        """An operand's text. Beside an operator that could be a name, a name that could be an operator is bracketed."""
        text = operand._as_operand(least_precedence)
        return f"({text})" if isinstance(self, Past) and re.split(r"\W", text[-20:])[-1] in SOFT_KEYWORDS else text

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
    """Being inside the region of this name. If there is none, a signal of this name that is 1, not 0."""

    name: str

    def __post_init__(self) -> None:
        require_name(self.name)

    def _spell(self) -> str:
        return quote(self.name)


@node
class Comparison(Formula):
    """``left relation right``, where the relation is one of ``< <= > >= == !=``. A side may be a number."""

    left: Expression
    relation: str
    right: Expression

    def __post_init__(self) -> None:
        require_known("comparison", self.relation, ("<", "<=", ">", ">=", "==", "!="))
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
class TextComparison(Comparison):
    """``column == "text"``. An engine reads it from a signal of 0s and 1s with just that name: see `semantics.text`."""

    left: Expression = field(init=False)
    relation: str = field(init=False)
    right: Expression = field(init=False)
    column: str  # type: ignore[misc]
    text: str  # type: ignore[misc]

    def __post_init__(self) -> None:
        require_name(self.column)
        if not isinstance(self.text, str):
            raise StlGymError(f"Expected text, not {self.text!r}.")
        self.__dict__.update(left=Signal(self._spell()), relation="==", right=Number(1))

    def _spell(self) -> str:
        return '{} == "{}"'.format(quote(self.column), self.text.replace('"', '""'))


@node
class Unary(Formula):
    """An operator with one operand."""

    operand: Formula

    @property
    def children(self) -> tuple[Formula]:
        return (self.operand,)

    def _spell(self) -> str:
        return operator_text(self) + ("" if isinstance(self, Not) else " ") + self._side(self.operand, PREFIX)


@node
class Binary(Formula):
    """An operator with two operands."""

    left: Formula
    right: Formula

    @property
    def children(self) -> tuple[Formula, Formula]:
        return self.left, self.right

    def _spell(self) -> str:
        return f" {operator_text(self)} ".join([self._side(side, self._precedence() + 1) for side in self.children])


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


class WeakUntil(TimedBinary):
    """``φ W[a,b] ψ``: ``(φ Ux[a,b] ψ) | G[0,b] φ``."""


class Release(TimedBinary):
    """``φ R[a,b] ψ``: ``!(!φ Ux[a,b] !ψ)``."""


class StrongRelease(Binary):
    """``φ M ψ``: ``ψ Ux (φ & ψ)``."""


class Past(Formula):
    """An operator that looks back. Its interval counts steps ago, and stops at the start of the trace."""


class Once(TimedUnary, Past):
    """``once[a,b] φ``"""


class Historically(TimedUnary, Past):
    """``historically[a,b] φ``"""


class Since(TimedBinary, Past):
    """``φ since[a,b] ψ``: ψ held at some step, and φ at every step after it, up to and including this one."""


class Previously(Unary, Past):
    """``prev φ``: ``historically[1,1] φ``, which holds at the first step."""


class Rise(Unary, Past):
    """``rise φ``: ``φ & prev !φ``."""


class Fall(Unary, Past):
    """``fall φ``: ``!φ & prev φ``."""


OPERATOR_OF: dict[str, type[Formula]] = {word: globals()[name] for name, row in SYNTAX.items() for word in row[1:]}


def operator_text(formula: Formula) -> str:
    """The formula's outermost operator with its interval, such as ``F[0,10]``."""
    interval = getattr(formula, "interval", None)
    _, *words = SYNTAX[type(formula).__name__]
    return words[0] + ("" if interval is None else interval_text(interval))


def without_late_start(formula: Formula) -> Formula:
    """``F[3,inf] φ`` as ``F[3,3] F φ``, and the like. Any other formula passes through."""
    match formula:
        case Past():
            pass
        case TimedUnary(_, (first, math.inf)):
            return replace(formula, operand=replace(formula, interval=None), interval=(first, first))
        case TimedBinary(left, _, (first, math.inf)):
            kind = Release if isinstance(formula, Release) else ExclusiveUntil
            return kind(left, replace(formula, interval=None), (first, first))
    return formula

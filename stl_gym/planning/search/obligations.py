"""What a formula still asks after each step: formula progression (Bacchus and Kabanza, 2000), in absolute time.

This only guides the search. Every plan is scored on the real formula.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cached_property, partial, reduce
from operator import and_
from typing import NamedTuple

from stl_gym.logic import formula as f
from stl_gym.logic.analysis.structure import conjuncts, has_trigger, is_open_ended
from stl_gym.logic.semantics.operators import define
from stl_gym.logic.semantics.primitives import MAX, MIN

Kind = Enum("Kind", "CONDITION ALL ANY UNTIL RELEASE")
Goal = frozenset[int]  # conditions to meet at one place
_MOST_CLAUSES = 24
_TRUE, _FALSE = f.Truth(True), f.Truth(False)


@dataclass(frozen=True, eq=False)
class Part:
    """A node of a formula in negation normal form. ``F φ`` is ``true UNTIL φ``, and ``G φ`` is ``false RELEASE φ``."""

    kind: Kind
    operands: tuple["Part", ...] = ()
    condition: int = -1
    interval: tuple[int, int] | None = None
    is_forgiven: bool = False  # if its window passes the end

    @cached_property
    def goals(self) -> list[Goal]:
        """The ways to begin to satisfy it here and now."""
        match self.kind:
            case Kind.CONDITION:
                return [frozenset([self.condition])]
            case Kind.ANY:
                return [goal for part in self.operands for goal in part.goals]
            case Kind.ALL:
                urgent = [part for part in self.operands if not part.can_wait]
                goals = [Goal()] if urgent else [goal for part in self.operands for goal in part.goals]
                for part in urgent:
                    goals = [one | other for one in goals for other in part.goals][:_MOST_CLAUSES]
                return goals
        return self.operands[1].goals

    @cached_property
    def can_wait(self) -> bool:
        if self.kind in (Kind.ANY, Kind.ALL):
            return (any if self.kind is Kind.ANY else all)(part.can_wait for part in self.operands)
        return self.kind is Kind.UNTIL or bool(self.interval and self.interval[0])

    @cached_property
    def visits(self) -> frozenset[int]:
        """The conditions that must each hold at some time."""
        if self.kind is Kind.CONDITION:
            return frozenset([self.condition])
        if self.kind is Kind.RELEASE and self.operands[0] is not NEVER:
            return frozenset()
        sets = [part.visits for part in (self.operands if self.kind in (Kind.ALL, Kind.ANY) else self.operands[1:])]
        return (frozenset.intersection if self.kind is Kind.ANY else frozenset.union)(*sets or [frozenset()])

    @cached_property
    def watched(self) -> frozenset[int]:
        """The conditions that it may read at its first step."""
        own = [self.condition] if self.kind is Kind.CONDITION else []
        return frozenset(own).union(*(part.watched for part in self.operands))

    @cached_property
    def kept(self) -> tuple[frozenset[int], frozenset[int]]:
        """If it is demanded at every step: the conditions that must hold, and those that spare a duty."""
        if self.kind is Kind.CONDITION:
            return self.watched, frozenset()
        if self.kind is Kind.UNTIL or not self.operands:
            return frozenset(), frozenset()
        parts = self.operands[1:] if self.kind is Kind.RELEASE else self.operands
        hard, soft = (frozenset[int]().union(*sets) for sets in zip(*(part.kept for part in parts), strict=True))
        return (hard, soft) if self.kind is Kind.ALL else (frozenset(), hard | soft)

    @cached_property
    def is_best_begun_early(self) -> bool:
        """Whether all that it leaves for later has no deadline and no ban."""
        if self.kind is Kind.UNTIL:
            return self.interval is None and self.operands[0] is ALWAYS
        return self.kind is Kind.CONDITION or (
            self.kind is Kind.ALL and all(part.is_best_begun_early for part in self.operands)
        )


ALWAYS, NEVER = Part(Kind.ALL), Part(Kind.ANY)


class Obligation(NamedTuple):
    """An until or a release, with its window in steps of the episode. One that is open has ``first`` at 0."""

    part: Part
    first: int
    last: int

    @property
    def is_until(self) -> bool:
        return self.part.kind is Kind.UNTIL


Clause = frozenset[Obligation]  # all must be met
_DONE: list[Clause] = [frozenset()]


class Task:
    """A formula as a `Part` over numbered ``conditions``, which have no temporal operator.

    What looks back counts as true, unless `_looking_ahead` can turn it round.
    """

    def __init__(self, formula: f.Formula, horizon: int, duties: bool) -> None:
        self.horizon, self._duties, self.conditions = horizon, duties, list[f.Formula]()
        self.parts: list[Part] = []
        self._built: dict[tuple[f.Formula, int, frozenset[Kind]], Part | f.Formula] = {}
        self.root = self._part(self._build(reduce(and_, map(_looking_ahead, conjuncts(formula))), 1, frozenset()))

    def begin(self, truths: int) -> list[Clause]:
        """What is left after step 0, as alternatives. Bit k of ``truths`` says whether condition k holds."""
        return _simplest(self._now(self.root, 0, truths))

    def advance(self, clauses: list[Clause], first: int, last: int, truths: int) -> list[Clause]:
        """What is left after these steps, on all of which the same conditions hold."""
        while first <= last and clauses and clauses != _DONE:
            clauses, first = self.next_change(clauses, first, last, truths)
        return clauses

    def next_change(self, clauses: list[Clause], step: int, last: int, truths: int) -> tuple[list[Clause], int]:
        """As `advance`, but it stops after a step that changes something. Also returns the next step."""
        while step <= last:
            after = _simplest([x for clause in clauses for x in _all(self._step(y, step, truths) for y in clause)])
            step += 1
            if set(after) != set(clauses):
                return after, step
            events = (t for clause in clauses for each in clause for t in (each.first - 1, each.last) if t >= step)
            step = min(last + 1, *events, self.horizon + 1)
        return clauses, step

    def _now(self, part: Part, step: int, truths: int) -> list[Clause]:
        match part.kind:
            case Kind.CONDITION:
                return _DONE if truths >> part.condition & 1 else []
            case Kind.ALL:
                return _all(self._now(each, step, truths) for each in part.operands)
            case Kind.ANY:
                return _simplest([clause for each in part.operands for clause in self._now(each, step, truths)])
        first, last = (step + end for end in part.interval or (0, self.horizon - step))
        if last > self.horizon and part.is_forgiven == (part.kind is Kind.UNTIL):
            return _DONE if part.is_forgiven else []
        if first > self.horizon:
            return _DONE if part.is_forgiven else []
        return self._step(Obligation(part, first, min(last, self.horizon)), step, truths)

    def _step(self, obligation: Obligation, step: int, truths: int) -> list[Clause]:
        part, first, last = obligation
        (left, right), later = part.operands, [frozenset([Obligation(part, first * (first > step + 1), last)])]
        if part.kind is Kind.UNTIL:
            met = self._now(right, step, truths) if step >= first else []
            if step >= last or (met and (met == _DONE or right.is_best_begun_early)):
                return met
            return met + _all([self._now(left, step, truths), later])
        rest = _DONE if step >= last else _simplest(self._now(left, step, truths) + later)
        return _all([self._now(right, step, truths), rest]) if step >= first else rest

    def _build(self, formula: f.Formula, sign: int, forgiven: frozenset[Kind]) -> Part | f.Formula:
        """``forgiven`` are the kinds whose windows may pass the end here."""
        if (key := (formula, sign, forgiven)) not in self._built:
            self._built[key] = self._meaning(*key)
        return self._built[key]

    def _meaning(self, formula: f.Formula, sign: int, forgiven: frozenset[Kind]) -> Part | f.Formula:
        if isinstance(formula, f.Rise | f.Fall) and sign > 0:
            return self._build(formula.operand, 1 if isinstance(formula, f.Rise) else -1, forgiven)
        if isinstance(formula, f.Past):
            return _TRUE
        if all(isinstance(x, _PLAIN) for x in formula.walk() if isinstance(x, f.Formula)):
            return formula if sign > 0 else ~formula
        if isinstance(formula, f.WeakUntil) and not formula.interval:  # as a choice, each would double the clauses
            formula = f.Release(formula.right, formula.left | formula.right)
        if self._duties and has_trigger(formula, sign):
            forgiven = frozenset([Kind.RELEASE])

        def junction(extreme: int, values: Sequence[Part | f.Formula], sign: int = sign) -> Part | f.Formula:
            kind, plain = (
                Kind.ALL if extreme * sign == MIN else Kind.ANY,
                [x for x in values if isinstance(x, f.Formula)],
            )
            joined = [(f.And if kind is Kind.ALL else f.Or)(tuple(plain))] if len(plain) > 1 else plain
            parts = [*joined, *(x for x in values if isinstance(x, Part))]
            return parts[0] if len(parts) == 1 else Part(kind, tuple(map(self._part, parts)))

        def until(left: f.Formula, rights: list[f.Formula], interval: f.Interval | None, dual: int) -> Part:
            kind, inner = Kind.UNTIL if dual * sign > 0 else Kind.RELEASE, forgiven
            if is_open_ended(formula):
                inner = frozenset([Kind.UNTIL, Kind.RELEASE] if kind is Kind.RELEASE else [])
            build = partial(self._build, sign=sign, forgiven=inner)
            operands = build(left), junction(MIN * dual, list(map(build, rights)))
            self.parts.append(Part(kind, tuple(map(self._part, operands)), -1, interval, kind in forgiven))
            return self.parts[-1]

        def window(extreme: int, body: f.Formula, interval: f.Interval | None) -> Part:
            return until(_TRUE if extreme == MAX else _FALSE, [body], interval, 1 if extreme == MAX else -1)

        return define(formula, lambda each, flip: self._build(each, sign * flip, forgiven), junction, window, until)

    def _part(self, value: Part | f.Formula) -> Part:
        if isinstance(value, Part):
            return value
        if value in (_TRUE, ~_FALSE, _FALSE, ~_TRUE):
            return ALWAYS if value in (_TRUE, ~_FALSE) else NEVER
        self.conditions += [value] * (value not in self.conditions)
        return Part(Kind.CONDITION, condition=self.conditions.index(value))


_PLAIN = (f.Truth, f.Region, f.Comparison, f.Not, f.Junction, f.Implies, f.Iff)


def _looking_ahead(formula: f.Formula) -> f.Formula:
    """The usual ways to put one visit before another with ``once``, as they read from step 0."""
    match formula:
        case f.Always(f.Implies(trigger, f.Once(earlier, None)), None):
            return f.WeakUntil(~trigger, earlier)
        case f.Eventually(f.And((f.Once(earlier, gap), later)) | f.And((later, f.Once(earlier, gap))), None):
            return f.Eventually(earlier & f.Eventually(later, gap))
    return formula


def asks_no_more(one: Clause, other: Clause) -> bool:
    """Whether all that meets ``other`` meets ``one``, as far as their windows show."""
    return all(any(_follows(mine, theirs) for theirs in other) for mine in one - other)


def _follows(one: Obligation, other: Obligation) -> bool:
    is_alike = one.part is other.part and one.first == other.first
    return is_alike and (other.last <= one.last if one.is_until else other.last >= one.last)


def _all(choices: Iterable[list[Clause]]) -> list[Clause]:
    certain, clauses = set[Obligation](), _DONE
    for choice in choices:
        if not choice:
            return []
        if len(choice) == 1:
            certain |= choice[0]
        else:
            clauses = _simplest([one | other for one in clauses for other in choice])
    return [_without_repeats(clause | certain) for clause in clauses]


def _without_repeats(clause: Clause) -> Clause:
    if len({each.part for each in clause}) == len(clause):
        return clause
    return frozenset(x for x in clause if not any(x is not y and _follows(x, y) for y in clause))


def _simplest(clauses: list[Clause]) -> list[Clause]:
    """Without those that ask more than another."""
    if len(clauses) < 2:
        return clauses
    kept: list[Clause] = []
    for clause in sorted(clauses, key=len):
        if len(kept) < _MOST_CLAUSES and not any(asks_no_more(other, clause) for other in kept):
            kept = [*(other for other in kept if not asks_no_more(clause, other)), clause]
    return kept

"""Whether formulas mean the same as standard LTL on infinite words, with any atoms free to hold together.

This is a tableau, searched for a fair cycle by Couvreur's algorithm ("On-the-fly verification of linear temporal
logic", 1999).
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product

from stl_gym.errors import JobError, StlGymError
from stl_gym.logic import formula as f
from stl_gym.logic.analysis.structure import canonical, conjuncts, rewrite
from stl_gym.logic.semantics.operators import define
from stl_gym.logic.semantics.primitives import MAX, MIN
from stl_gym.logic.semantics.time import in_steps
from stl_gym.logic.syntax.parser import parse

Obligation = tuple[f.Formula, bool, int]  # a formula, the value it must have, and the steps that its window has run
Obligations = frozenset[Obligation]
Branch = tuple[tuple[Obligation, ...], tuple[Obligation, ...]]  # what must hold now, and what on the next step

_TRUE = f.Truth(True)
_EFFORT = 50_000_000  # some seconds


def equivalent(one: str | f.Formula, other: str | f.Formula, effort: int = _EFFORT) -> bool:
    """Whether two formulas hold on the same infinite words. Raises `JobError` after ``effort`` steps of search."""
    formulas = (canonical(in_steps(parse(each), None)) for each in (one, other))
    first, second = (set(conjuncts(canonical(rewrite(each, _core)))) for each in formulas)
    search = _Search(effort)
    return search.implies(first, second) and search.implies(second, first)


def surely_equivalent(one: f.Formula, other: f.Formula, effort: int = _EFFORT) -> bool:
    """`equivalent`, except that formulas that cannot be compared count as different."""
    try:
        return equivalent(one, other, effort)
    except (JobError, StlGymError):
        return False


def _core(part: f.Formula) -> f.Formula:
    """The same in ``!``, ``&``, ``|`` and ``Ux``."""

    def signed(formula: f.Formula, sign: int) -> f.Formula:
        return formula if sign > 0 else ~formula

    def junction(kind: int, parts: Sequence[f.Formula]) -> f.Formula:
        return (f.Or if kind == MAX else f.And)(tuple(parts)) if len(parts) > 1 else parts[0]

    def until(kept: f.Formula, taken: list[f.Formula], interval: f.Interval | None, sign: int) -> f.Formula:
        goal = junction(MIN, [signed(each, sign) for each in taken])
        return signed(f.ExclusiveUntil(signed(kept, sign), goal, interval), sign)

    def window(kind: int, body: f.Formula, interval: f.Interval | None) -> f.Formula:
        return signed(f.ExclusiveUntil(_TRUE, signed(body, kind), interval), kind)

    if isinstance(part, f.Past):
        raise StlGymError(f"Formulas that look back cannot be compared by meaning, and {part} does.")
    if (shifted := f.without_late_start(part)) is not part:
        return rewrite(shifted, _core)
    return part if _is_atom(part) or isinstance(part, f.Truth) else define(part, signed, junction, window, until)


def _branches(item: Obligation) -> list[Branch]:
    """The ways to meet an obligation, one level deep."""
    formula, value, age = item
    match formula:
        case f.Truth(truth):
            return [((), ())] * (truth == value)
        case f.Not(operand):
            return [(((operand, not value, 0),), ())]
        case f.Junction(operands):
            parts = tuple((operand, value, 0) for operand in operands)
            return [(parts, ())] if isinstance(formula, f.And) == value else [((part,), ()) for part in parts]
        case f.ExclusiveUntil(left, right, interval):
            first, last = interval or (0, None)
            holds, ends = ((left, value, 0),), ((right, value, 0),) * (age >= first)
            later = ((formula, value, age + bool(interval)),)
            if age == last:
                return [(ends, ())]
            return [(ends, ())] * len(ends) + [(holds, later)] if value else [(ends + holds, ()), (ends, later)]
    return [((), (item,))]  # an atom, which stays in the term for its negation to clash with


def _without_weaker(obligations: Iterable[Obligation]) -> Obligations:
    """Of several open windows of one until, the oldest is the hardest to meet and the newest the hardest to deny."""
    kept: dict[tuple[f.Formula, bool, int | None], Obligation] = {}
    for formula, value, age in sorted(obligations, key=lambda item: item[2] if item[1] else -item[2]):
        is_open = age >= (getattr(formula, "interval", None) or (0,))[0]
        kept[formula, value, None if is_open else age] = formula, value, age
    return frozenset(kept.values())


def _is_atom(part: object) -> bool:
    return isinstance(part, f.Region | f.Comparison)


class _Search:
    def __init__(self, effort: int) -> None:
        self._effort, self._known = effort, dict[Obligation, list[Obligations]]()

    def implies(self, premises: set[f.Formula], conclusions: set[f.Formula]) -> bool:
        return not any(self._is_satisfiable([*premises, ~part]) for part in sorted(conclusions - premises, key=str))

    def _is_satisfiable(self, parts: list[f.Formula]) -> bool:
        """Parts that share no atom are searched apart, so that a long list of goals costs little."""
        groups: list[tuple[set[object], list[f.Formula]]] = []
        for part in parts:
            atoms, members = set[object](filter(_is_atom, part.walk())), [part]
            for linked in [group for group in groups if group[0] & atoms]:
                groups.remove(linked)
                atoms, members = atoms | linked[0], members + linked[1]
            groups.append((atoms, members))
        return all(self._has_fair_cycle(frozenset((part, True, 0) for part in each)) for _, each in reversed(groups))

    def _least(self, terms: Iterable[Obligations]) -> list[Obligations]:
        """Without the terms that ask more than another does."""
        kept: list[Obligations] = []
        for term in sorted(set(terms), key=len):
            self._effort -= 1 + len(kept)
            if self._effort < 0:
                raise JobError("The formulas are too large to compare by meaning.")
            if not any(other <= term for other in kept):
                kept.append(term)
        return kept

    def _terms(self, obligations: Iterable[Obligation]) -> list[Obligations]:
        """The ways to meet them all: the values of some atoms now, and the obligations of the next step."""
        terms: list[Obligations] = [frozenset()]
        for ways in sorted(map(self._terms_of, obligations), key=len):
            denials = [{(formula, not value, age) for formula, value, age in way} for way in ways]
            pairs = product(terms, zip(ways, denials, strict=True))
            terms = self._least(term | way for term, (way, denial) in pairs if term.isdisjoint(denial))
        return terms

    def _terms_of(self, item: Obligation) -> list[Obligations]:
        if item not in self._known:
            self._known[item] = self._least(
                term.union(then) for now, then in _branches(item) for term in self._terms(now)
            )
        return self._known[item]

    def _steps(self, state: Obligations) -> Iterator[tuple[Obligations, Obligations]]:
        """Each next state, with the unbounded untils that are postponed on the way to it."""
        untils = (_without_weaker(item for item in term if not _is_atom(item[0])) for term in self._terms(state))
        for later in self._least(untils):
            yield later, frozenset(item for item in later if item[1] and not getattr(item[0], "interval", None))

    def _has_fair_cycle(self, start: Obligations) -> bool:
        """Whether a cycle can be reached on which no until is postponed at every step."""
        order, active, path = {start: 0}, [start], [(start, self._steps(start))]
        dead: set[Obligations] = set()
        # For each component on the path: its first state, what the step into it postponed, and what all its steps do.
        roots: list[tuple[int, Obligations, Obligations | None]] = [(0, frozenset(), None)]
        while path:
            state, steps = path[-1]
            target, postponed = next(steps, (None, frozenset[Obligation]()))
            if target is None:
                path.pop()
                if roots[-1][0] == order[state]:
                    roots.pop()
                    while state not in dead:
                        dead.add(active.pop())
            elif target not in order:
                order[target] = len(order)
                active.append(target)
                roots.append((order[target], postponed, None))
                path.append((target, self._steps(target)))
            elif target not in dead:
                while True:
                    first, entry, always = roots.pop()
                    postponed = postponed if always is None else postponed & always
                    if first <= order[target]:
                        break
                    postponed &= entry
                if not postponed:
                    return True
                roots.append((first, entry, postponed))
        return False

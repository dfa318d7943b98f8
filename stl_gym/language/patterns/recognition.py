"""From a formula back to the patterns that it is made of, so that labelled commands can train_stage the translator."""

import math
from collections.abc import Iterator, Sequence
from itertools import product

from stl_gym.language.patterns.clauses import MAX_VISITS, Clause, Command, Stop, Time, all_of, options
from stl_gym.logic import formula as f
from stl_gym.logic.analysis.structure import canonical, conjuncts


def recognise(formula: f.Formula) -> Command | None:
    """The command that has this formula, or None if the patterns cannot say it."""
    if any(type(end) is not int for part in formula.walk() for end in getattr(part, "interval", None) or ()):
        return None  # the patterns count whole steps
    command = Command(tuple(_choices(formula)))
    return command if all(command.choices) and canonical(command.formula) is canonical(formula) else None


def _is_place(formula: f.Formula) -> bool:
    return all(isinstance(option, f.Region) for option in options(formula))


def _choices(formula: f.Formula) -> list[tuple[Clause, ...]]:
    """An empty choice stands for a part that is no pattern."""
    parts, choices = list(conjuncts(formula)), list[tuple[Clause, ...]]()
    for order in _orders(parts):
        if set(conjuncts(order.formula)) <= set(parts):
            parts = [part for part in parts if part not in conjuncts(order.formula)]
            choices.append((order,))
    for part in parts:
        found = [_single(each) for each in part.operands] if isinstance(part, f.Or) else [_clause(part)]
        clauses = tuple(clause for clause in found if clause) if all(found) else ()
        merged = _merged(choices[-1][0], clauses[0]) if choices and len(choices[-1]) == len(clauses) == 1 else None
        choices[len(choices) - bool(merged) :] = [(merged,) if merged else clauses]
    return choices


def _single(formula: f.Formula) -> Clause | None:
    choices = _choices(formula)
    return choices[0][0] if len(choices) == len(choices[0]) == 1 else None


def _merged(one: Clause, other: Clause) -> Clause | None:
    """One clause for two that differ only in their first places."""

    def with_places(clause: Clause, places: tuple[f.Formula, ...]) -> Clause:
        return clause._replace(stops=(clause.stops[0]._replace(places=places), *clause.stops[1:]))

    can_merge = one.verb in ("visit", "avoid", "patrol") and one.trigger is None
    if can_merge and with_places(one, ()) == with_places(other, ()):
        return with_places(one, one.stops[0].places + other.stops[0].places)
    return None


def _orders(parts: Sequence[f.Formula]) -> Iterator[Clause]:
    """Each chain of "not this before that", as a strict order and as a plain one."""
    after = {}
    for part in parts:
        match part:
            case f.ExclusiveUntil(f.Not(late), early, None) if _is_place(late) and _is_place(early):
                after[early] = late
    for first in [place for place in after if place not in after.values()]:
        chain = [first]
        while chain[-1] in after and after[chain[-1]] not in chain:
            chain.append(after[chain[-1]])
        for strict in (True, False):
            yield Clause("order", tuple(Stop((place,)) for place in chain), strict=strict)


def _time(interval: f.Interval | None) -> Time | None:
    return None if interval is None else Time(*interval, relative=interval[0] == 0)


def _clause(formula: f.Formula) -> Clause | None:
    match formula:
        case f.Always(f.Implies(trigger, duty) | f.Iff(trigger, duty) as link, None) if _is_place(trigger):
            clause = _single(duty.operand if isinstance(duty, f.Next) and not _is_place(duty.operand) else duty)
            return clause and clause._replace(trigger=trigger, strict=clause.strict or isinstance(link, f.Iff))
        case f.Always(f.Eventually(place, None | (0, _) as interval), None) if _is_place(place):
            return Clause("patrol", (Stop((place,), _time(interval)),))
        case f.Always(f.Not(place), interval) if _is_place(place):
            return Clause("avoid", (Stop((place,), _time(interval)),))
        case f.Always(place, interval) if _is_place(place):
            return Clause("stay", (Stop((place,), _time(interval)),))
        case f.Eventually(f.Not(place), interval) if _is_place(place):
            return Clause("leave", (Stop((place,), _time(interval)),))
        case f.ExclusiveUntil(f.Not(place), until, None) if _is_place(place) and _is_place(until):
            return Clause("avoid", (Stop((place,)),), until)
        case f.ExclusiveUntil(place, until, None) if _is_place(place) and _is_place(until):
            return Clause("stay", (Stop((place,)),), until)
        case f.Next(place) if _is_place(place):
            return Clause("next", (Stop((place,)),))
    return _visit(formula) or _count(formula)


def _visit(formula: f.Formula) -> Clause | None:
    if not isinstance(formula, f.Eventually):
        return None
    time, inner = _time(formula.interval), formula.operand
    if time and time.first == time.last and isinstance(inner, f.Eventually) and inner.interval is None:
        time, inner = Time(time.first, None), inner.operand
    place, *rest = sorted(conjuncts(inner), key=lambda part: isinstance(part, f.Eventually))
    dwell = 0.0
    if isinstance(place, f.Always):
        dwell, place = place.interval[1] if place.interval else math.inf, place.operand
    onward = _single(all_of(rest)) if rest else Clause("visit", ())
    if not _is_place(place) or onward is None or onward.verb != "visit":
        return None
    return Clause("visit", (Stop((place,), time, dwell), *onward.stops))


def _count(formula: f.Formula) -> Clause | None:
    regions = tuple(part for part in formula.walk() if isinstance(part, f.Region))
    for visits, verb in product(range(1, MAX_VISITS + 1), ("most", "least", "exactly")) if len(regions) == 1 else ():
        if (clause := Clause(verb, (Stop(regions),), visits=visits)).formula is formula:
            return clause
    return None

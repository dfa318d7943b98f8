"""The patterns that commands are made of, and the formula of each.

Visits, patrols, counts and reactions follow the patterns of Menghi et al., in the form that Lang2LTL gives them.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from stl_gym.errors import StlGymError, require_whole
from stl_gym.logic import formula as f

MAX_VISITS = 12
_MAX_ROUTES = 500


def all_of(parts: Iterable[f.Formula]) -> f.Formula:
    """The conjunction of the distinct ``parts``, or the only one."""
    distinct = tuple(dict.fromkeys(parts))
    return f.And(distinct) if len(distinct) > 1 else distinct[0]


def any_of(parts: Iterable[f.Formula]) -> f.Formula:
    """The disjunction of the distinct ``parts``, or the only one."""
    distinct = tuple(dict.fromkeys(parts))
    return f.Or(distinct) if len(distinct) > 1 else distinct[0]


def options(place: f.Formula) -> tuple[f.Formula, ...]:
    """The regions of ``place``, which is one region or a disjunction of them."""
    return place.operands if isinstance(place, f.Or) else (place,)


class Time(NamedTuple):
    """A window of steps, with both ends included."""

    first: int
    last: int | None  # None runs to the end
    relative: bool = False  # counted from the stop before, not from the start

    @staticmethod
    def from_keyword(word: str, number: int, second: int | None = None) -> "Time":
        """The window for within, by, before, at or after ``number``, or between ``number`` and ``second``."""
        spans = {"before": (0, number - 1), "at": (number, number), "after": (number + 1, None)}
        first, last = (number, second) if word == "between" else spans.get(word, (0, number))
        if last is not None and last < first:
            raise StlGymError(f"The time from step {first} to step {last} ends before it starts.")
        return Time(first, last, word == "within")


class Stop(NamedTuple):
    """A waypoint of a clause: where, when and for how long."""

    places: tuple[f.Formula, ...]  # each of them; one place may be a choice of regions
    time: Time | None = None
    dwell: float = 0  # further steps to stay; infinite to stay until the end


class Clause(NamedTuple):
    """One specification pattern, applied to its stops."""

    verb: str  # visit, order, avoid, stay, leave, patrol, next; or most, least or exactly, with `visits`
    stops: tuple[Stop, ...]
    until: f.Formula | None = None
    trigger: f.Formula | None = None  # the clause applies whenever this place is entered
    strict: bool = False  # order: no place twice on the way; next: at no other time
    visits: int = 0

    @property
    def formula(self) -> f.Formula:
        """The pattern in temporal logic."""
        duty = self._duty()
        if self.trigger is None:
            return duty
        if self.verb == "next" and self.strict:
            return f.Always(f.Iff(self.trigger, duty))
        if self.verb == "avoid":  # the ban starts on the step after the trigger
            places, time, _ = self.stops[0]
            later = time and Time(max(time.first, 1), None if time.last is None else max(time.last, 1))
            duty = self._replace(stops=(Stop(places, later),))._duty() if later else f.Next(duty)
        return f.Always(f.Implies(self.trigger, duty))

    def _duty(self) -> f.Formula:
        places, time, _ = self.stops[0]
        match self.verb:
            case "visit":
                return _route(self.stops)
            case "order":
                return _order(self.stops, self.strict)
            case "avoid" | "stay":
                kept = [any_of(places)] if self.verb == "stay" else [~one for each in places for one in options(each)]
                if self.until is not None:
                    return all_of(f.ExclusiveUntil(part, self.until) for part in kept)
                return all_of(_timed(f.Always, part, time) for part in kept)
            case "leave":
                return all_of(_timed(f.Eventually, ~place, time) for place in places)
            case "patrol":
                return all_of(f.Always(_timed(f.Eventually, place, time)) for place in places)
            case "next":
                return f.Next(any_of(places))
        require_whole("The number of visits", self.visits, least=int(self.verb == "least"), most=MAX_VISITS)
        return all_of(_counted(self.verb, place, self.visits) for place in places)


class Command(NamedTuple):
    """What a sentence asks for: a conjunction of disjunctions of clauses."""

    choices: tuple[tuple[Clause, ...], ...]  # one clause of each must hold

    @property
    def clauses(self) -> list[Clause]:
        """The clauses of all choices, as one list."""
        return [clause for choice in self.choices for clause in choice]

    @property
    def formula(self) -> f.Formula:
        """The command in temporal logic."""
        return all_of(any_of(clause.formula for clause in choice) for choice in self.choices)


def ordered(stops: Sequence[Stop], strict: bool) -> Clause:
    """The clause that visits ``stops`` in order; if ``strict``, none again before the next.

    A place that has a stop of its own is dropped from groups. An order that revisits a place becomes a plain route.
    """
    alone = _places([stop for stop in stops if len(stop.places) == 1])
    apart = tuple(Stop(tuple(place for place in stop.places if place not in alone) or stop.places) for stop in stops)
    comes_back = len(set(_places(apart))) < len(_places(apart))
    return Clause("visit", apart) if comes_back else Clause("order", apart, strict=strict)


def _timed(kind: Callable[..., f.Formula], operand: f.Formula, time: Time | None, delay: int = 0) -> f.Formula:
    if time is None:
        return kind(operand)
    if time.last is None:
        return kind(kind(operand), (time.first, time.first))
    return kind(operand, (time.first + delay, time.last + delay))


def _route(stops: Sequence[Stop]) -> f.Formula:
    """A stop with a time on the clock starts a new leg, since a nested window would count from the stop before."""
    if math.prod(len(stop.places) for stop in stops) > _MAX_ROUTES:
        raise StlGymError("The command chains too many groups of places. Write a formula for it.")
    legs = [[stops[0]]]
    for stop in stops[1:]:
        if stop.time and not stop.time.relative:
            legs.append([])
        legs[-1].append(stop)
    parts = [_leg(leg) for leg in legs]
    for number, (leg, (following, *_)) in enumerate(pairwise(legs), 1):
        ends = [math.inf if not stop.time or stop.time.last is None else stop.time.last + stop.dwell for stop in leg]
        if following.time and sum(ends) > following.time.first:  # the windows alone do not settle the order
            position = sum(map(len, legs[:number]))
            parts += _in_turn(leg, stops[:position], stops[position:])
    return all_of(parts)


def _in_turn(leg: Sequence[Stop], earlier: Sequence[Stop], later: Sequence[Stop]) -> list[f.Formula]:
    """The logic has no clock, so a stop is banned until its turn. For a return, the stop before is banned after it."""
    following = later[0]
    if set(following.places).isdisjoint(_places(earlier)):
        stops = leg if len(leg) > 1 or leg[0].dwell else [Stop(leg[0].places)]
        return [_leg(stops, meanwhile=~late) for late in following.places]
    behind = [place for place in leg[-1].places if place not in following.places]
    if not set(behind).isdisjoint(_places(later)):
        raise StlGymError('A route that goes back and forth needs times counted from the stop before: say "within".')
    bans = [f.Always(~place) for place in behind]
    return [_timed(f.Eventually, all_of([place, *bans]), following.time) for place in following.places]


def _places(stops: Sequence[Stop]) -> list[f.Formula]:
    return [place for stop in stops for place in stop.places]


def _leg(stops: Sequence[Stop], delay: int = 0, meanwhile: f.Formula | None = None) -> f.Formula:
    places, time, dwell = stops[0]
    span = None if dwell == math.inf else (0, int(dwell))
    rest = [_leg(stops[1:], span[1] if span else 0, meanwhile)] if len(stops) > 1 else []
    arrivals = (any_of(f.Always(one, span) for one in options(place)) if dwell else place for place in places)
    kind = f.Eventually if meanwhile is None else partial(f.ExclusiveUntil, meanwhile)
    return all_of(_timed(kind, all_of([arrival, *rest]), time, delay) for arrival in arrivals)


def _steps(stops: Sequence[Stop]) -> list[tuple[f.Formula, f.Formula]]:
    return [(early, late) for one, other in pairwise(stops) for late in other.places for early in one.places]


def _order(stops: Sequence[Stop], strict: bool) -> f.Formula:
    until = f.ExclusiveUntil
    waits = [until(~late, early) for early, late in _steps(stops)]
    once = [until(~early, until(early, until(~early, late))) for early, late in _steps(stops) if strict]
    return all_of([*waits, *map(f.Eventually, stops[-1].places), *once])


def _counted(bound: str, place: f.Formula, visits: int) -> f.Formula:
    if bound == "least":
        formula: f.Formula = f.Eventually(place)
        for _ in range(visits - 1):
            formula = f.Eventually(place & f.ExclusiveUntil(place, ~place & f.ExclusiveUntil(~place, formula)))
        return formula
    if bound == "most" or not visits:
        return ~_counted("least", place, visits + 1)
    enough, no_more = place, ~place | f.Always(place | f.Always(~place))
    for _ in range(visits - 1):
        enough = place & f.Eventually(~place & f.Eventually(enough))
        no_more = ~place | f.Always(place | f.Always(no_more))
    return f.StrongRelease(enough, no_more)

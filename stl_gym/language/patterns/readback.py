"""A command in plain English, worded from its patterns and never by the model."""

import math
from collections.abc import Callable, Iterable

from stl_gym.language.patterns.clauses import Clause, Command, Stop, Time, options
from stl_gym.logic.formula import Formula, Region

_VERBS = {"avoid": "keep out of", "stay": "stay in", "leave": "be outside"}
_BOUNDS = {"most": "at most", "least": "at least", "exactly": "exactly"}


def in_english(command: Command) -> str:
    """One sentence for each conjunct of ``command``, from fixed templates."""
    sentences = ("either " * (len(each) > 1) + "; or ".join(map(_clause, each)) for each in command.choices)
    return " ".join(f"{sentence[0].upper()}{sentence[1:]}." for sentence in sentences)


def _listed(items: Iterable[str], word: str) -> str:
    *others, last = items
    return f"{', '.join(others)} {word} {last}" if others else last


def _place(place: Formula) -> str:
    return _listed((one.name for one in options(place) if isinstance(one, Region)), "or")


def _places(places: tuple[Formula, ...]) -> str:
    either = "either " * (len(places) > 1)
    return _listed((either * (len(options(place)) > 1) + _place(place) for place in places), "and")


def _counted(number: float, noun: str) -> str:
    return f"{number:.0f} {noun}{'s' * (number != 1)}"


def _time(time: Time | None, lasting: bool = False) -> str:
    if time is None:
        return ""
    if time.last is None:
        return f" from step {time.first} on" if lasting else f" at step {time.first} or later"
    if time.first == time.last:
        return f" at step {time.last}"
    if time.relative:
        return f" {'for the next' if lasting else 'within'} {_counted(time.last, 'step')}"
    if lasting:
        return f" from step {time.first} to step {time.last}"
    return f" between steps {time.first} and {time.last}" if time.first else f" by step {time.last}"


def _time_since(time: Time | None, lasting: bool = False) -> str:
    """After a trigger, every time counts from it."""
    if time is None or (time.first == 0 and time.last):
        return _time(time and time._replace(relative=True), lasting)
    if time.last is None:
        return f" {_counted(time.first, 'step')} or more later"
    span = f"{'from ' * lasting}{time.first} to " * (time.first < time.last)
    return f" {span}{_counted(time.last, 'step')} later"


def _stop(stop: Stop, is_later: bool = False, when: Callable[..., str] = _time) -> str:
    since = " of that" * (is_later and stop.time is not None and stop.time.relative)
    stay = " and stay to the end" if stop.dwell == math.inf else f" and stay for {_counted(stop.dwell, 'more step')}"
    order = " in any order" * (len(stop.places) > 1)
    return _places(stop.places) + order + when(stop.time) + since + stay * (stop.dwell > 0)


def _clause(clause: Clause) -> str:
    return (f"whenever in {_place(clause.trigger)}, " if clause.trigger is not None else "") + _duty(clause)


def _duty(clause: Clause) -> str:
    (places, time, _), verb = clause.stops[0], clause.verb
    when = _time_since if clause.trigger is not None else _time
    match verb:
        case "visit":
            return "visit " + ", then ".join(_stop(stop, number > 0, when) for number, stop in enumerate(clause.stops))
        case "order":
            once = ", and enter none again before the next" * clause.strict
            return "visit " + ", and only then ".join(map(_stop, clause.stops)) + once
        case "avoid" | "stay" | "leave":
            regions = tuple(one for place in places for one in options(place))
            named = _listed(map(_place, regions), "or" if verb == "stay" else "and")
            named = "each of " * (verb == "leave" and len(places) > 1) + named
            if clause.until is not None:
                return f"{_VERBS[verb]} {named} until {_place(clause.until)} is reached, which it must be"
            always = " at all times" if clause.trigger is None else " from then on"
            untimed = " at some point" if verb == "leave" else always
            return f"{_VERBS[verb]} {named}{when(time, lasting=verb != 'leave') or untimed}"
        case "patrol":
            gap = f"at least every {_counted(time.last or 0, 'step')}" if time else "again and again"
            return f"visit {_places(places)} {gap}"
        case "next":
            named = _listed(map(_place, places), "or")
            return f"be in {named} on the next step" + ", and at no other time" * clause.strict
    return f"enter {_places(places)} {_BOUNDS[verb]} {_counted(clause.visits, 'time')}"

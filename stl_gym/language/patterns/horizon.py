"""Fitting a command to an episode that ends."""

from collections.abc import Callable

from stl_gym.errors import StlGymError
from stl_gym.language.patterns.clauses import Clause, Command, Time
from stl_gym.language.patterns.readback import in_english
from stl_gym.logic.analysis.structure import samples_needed


def fitted(command: Command, horizon: int) -> list[Command]:
    """Versions of ``command`` that can be judged within ``horizon`` steps, in the order in which to try them.

    An endless patrol gets a period, from half the horizon up. A window that passes the end is cut short.
    """
    periods = sorted({max(horizon * tenths // 10, 1) for tenths in (5, 6, 7, 8, 10)})

    def version(period: int) -> Command:
        return _changed(command, lambda clause: _shortened(_with_period(clause, period), horizon))

    return list(dict.fromkeys(map(version, periods)))


def _changed(command: Command, change: Callable[[Clause], Clause]) -> Command:
    return Command(tuple(tuple(map(change, choice)) for choice in command.choices))


def _with_period(clause: Clause, period: int) -> Clause:
    if clause.verb != "patrol" or clause.stops[0].time:
        return clause
    return clause._replace(stops=(clause.stops[0]._replace(time=Time(0, period, relative=True)),))


def _covers(time: Time | None, horizon: int) -> bool:
    return time is not None and time.first == 0 and (time.last or 0) >= horizon


def _shortened(clause: Clause, horizon: int) -> Clause:
    """Drop the deadlines that cannot be missed, then take steps from the widest window until the clause fits."""
    stops = list(clause.stops)
    if clause.verb == "visit" and len(stops) > 1 and samples_needed(clause.formula) - 1 > horizon:
        stops = [stop._replace(time=None) if _covers(stop.time, horizon) else stop for stop in stops]
    while (excess := samples_needed(clause._replace(stops=tuple(stops)).formula) - 1 - horizon) > 0:
        windows = [(time.last - time.first, n, time) for n, (_, time, _) in enumerate(stops) if time and time.last]
        width, position, time = max(windows, default=(0, 0, Time(0, 0)))
        if not width:
            raise StlGymError(f"{in_english(Command(((clause,),)))} That does not fit in this world's {horizon} steps.")
        cut = max(min(excess, width - horizon), 1)
        stops[position] = stops[position]._replace(time=time._replace(last=time.first + width - cut))
    return clause._replace(stops=tuple(stops))

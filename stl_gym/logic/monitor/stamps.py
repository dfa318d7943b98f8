"""The time stamps of a monitor's samples, and what the bounds of its formulas count."""

import datetime
import math
from collections.abc import Iterable
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from stl_gym.errors import StlGymError, require_known
from stl_gym.logic.analysis.structure import rewrite
from stl_gym.logic.formula import Bound, Formula, operator_text

TICK = 1e-9  # seconds
_LATEST = 2**60  # ticks, which are 36 years
_NO_TICKS = np.zeros(1, np.int64)
_JITTER = 0.4  # of the period; a lost sample makes it 1


def with_units(formula: Formula, intervals: str | None) -> Formula:
    """The formula with a unit on each bare bound whose meaning is sure: by ``intervals``, or as it is a fraction."""
    if intervals is not None:
        require_known("meaning of intervals", intervals, ("rows", "time"))

    def marked(part: Any) -> Formula:
        ends = _ends(part)
        is_time = intervals == "time" or (intervals is None and any(isinstance(end, float) for end in ends))
        if not is_time or any(isinstance(end, Bound) for end in ends) or not ends:
            return part
        return replace(part, interval=tuple(Bound(end, "s") if end < math.inf else end for end in part.interval))

    return rewrite(formula, marked) if any(map(_ends, formula.walk())) else formula


def units(formula: Formula) -> dict[str | None, Any]:
    """For each unit in which the formula has a bound, an operator with it. None is for bare bounds."""
    return {getattr(end, "unit", None): part for part in formula.walk() for end in _ends(part)}


def _ends(part: Any) -> list[Any]:
    return [end for end in getattr(part, "interval", None) or () if getattr(end, "value", end) not in (0, math.inf)]


def as_seconds(time: Any) -> float:
    """A number, a date or a duration, in seconds."""
    if isinstance(time, np.datetime64 | np.timedelta64):
        since: Any = time - np.datetime64(0, "s") if isinstance(time, np.datetime64) else time
        return float(since / np.timedelta64(1, "s"))
    if isinstance(time, datetime.datetime):
        return (time if time.tzinfo else time.replace(tzinfo=datetime.UTC)).timestamp()
    if isinstance(time, datetime.timedelta):
        return time.total_seconds()
    if not isinstance(time, Real):
        raise StlGymError(f"A time stamp is a number of seconds, a date or a duration, not {time!r}.")
    return float(str(time) if isinstance(time, np.float32) else time)  # a single's 0.1 is not a double's


def as_times(times: Any) -> np.ndarray | None:
    """Many stamps in seconds. None and ``""`` are none."""
    if times is None or isinstance(times, str):
        if times:
            raise StlGymError(f"An array has no column {times!r}. Give the stamps themselves as `time`.")
        return None
    given = np.asarray(times)
    if given.dtype == float or given.dtype.kind in "iu":
        return given.astype(float, copy=False)
    return np.fromiter(map(as_seconds, given.flat), float).reshape(given.shape)


class Stamps:
    """Checks each stamp against the one before, and turns stamps into ticks since the first.

    With a ``period``, the samples must keep to it. Without one, a bare bound in ``formulas`` is in doubt unless the
    stamps count the steps, or ``intervals`` settles it.
    """

    def __init__(self, formulas: Iterable[Formula], period: float | None, intervals: str | None) -> None:
        parts = [part for formula in formulas for part in formula.walk()]
        ends = [(part, end) for part in parts for end in _ends(part)]
        seconds = [end.value for _, end in ends if getattr(end, "unit", None) == "s"]
        self.are_needed, self._period = bool(seconds) and period is None, period
        bare = (operator_text(part) for part, end in ends if not isinstance(end, Bound))  # type: ignore[arg-type]
        self._doubt = next(bare, None) if period is None and intervals is None else None
        self._gaps = (0.0, math.inf)
        if period is not None or self._doubt:
            slack = 1e-6 if period is None else _JITTER * period
            self._gaps = (period or 1) - slack, (period or 1) + slack
        # Finer digits are rounding: 0.1 + 0.2 is 0.3.
        self._finest = 10 ** min(max(math.floor(math.log10(min(seconds, default=1))) + 3, 0), 3)
        self.reset()

    def reset(self) -> None:
        """Begin a new trace."""
        self.latest: float | None = None
        self.origin, self.tick, self._grain = 0.0, 0, self._finest

    def checked(self, time: Any) -> float:
        """The next stamp in seconds. Set `latest` to it once its sample is taken."""
        time = time if type(time) is float else as_seconds(time)
        if self.latest is None:
            if not math.isfinite(time):
                raise StlGymError(f"A time stamp must be finite, not {time}.")
        elif not self._gaps[0] < time - self.latest < self._gaps[1]:
            raise self._refusal(self.latest, time)
        return time

    def ticks(self, times: np.ndarray | None) -> np.ndarray:
        """Check the next stamps ``(samples,)``, and give their ticks if they `are_needed`."""
        if times is None:
            if self.are_needed:
                raise StlGymError("Bounds in time need the `time` of each sample, or the monitor's `period`.")
            return _NO_TICKS
        first = self.checked(times.item(0))
        if self.latest is None:
            self.origin = first
            self._grain = max(self._finest, 10 ** math.ceil(math.log10(max(2 * math.ulp(first) / TICK, 1))))
        if len(times) > 1:
            gaps = np.diff(times)
            for row in np.flatnonzero(~((self._gaps[0] < gaps) & (gaps < self._gaps[1])))[:1]:
                raise self._refusal(times[row], times[row + 1])
        if not self.are_needed:
            return _NO_TICKS
        if times.item(-1) - self.origin > _LATEST * TICK:
            raise StlGymError(f"The time {times[-1]:g} is over 36 years after the first. Stamps count seconds.")
        if len(times) == 1:  # NumPy would take longer than the step
            ticks = np.array([round((first - self.origin) / (self._grain * TICK)) * self._grain])
        else:
            ticks = np.rint((times - self.origin) / (self._grain * TICK)).astype(np.int64) * self._grain
        if (self.latest is not None and ticks.item(0) <= self.tick) or (len(ticks) > 1 and not np.diff(ticks).all()):
            raise StlGymError(f"Time stamps less than {self._grain * TICK:g} s apart cannot be told apart.")
        return ticks

    def seconds(self, tick: int) -> float:
        """The stamp of a tick."""
        return round(self.origin + round(tick / self._grain) * self._grain * TICK, 9)

    def _refusal(self, before: float, time: float) -> StlGymError:
        change = f"{time:.15g} follows {before:.15g}"
        if not before < time < math.inf:
            return StlGymError(f"Each time stamp must be finite, and later than the one before: {change}.")
        if self._doubt:
            return StlGymError(
                f"{self._doubt} could count time or steps, and here they differ: {change}. Give its bounds a unit, "
                'as in 2s or 2steps, or give intervals="time" or "rows".'
            )
        return StlGymError(
            f"The samples do not keep to the period of {self._period:g} s: {change}. Without a period, bounds in "
            "time are judged on the stamps."
        )

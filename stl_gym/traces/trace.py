"""A recorded trace: named columns of numbers, with one row for each step."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from stl_gym.errors import StlGymError, require_known
from stl_gym.traces.clock import NO_TIME_HINT, SECONDS, Clock, in_seconds, make_clock

Lines = range | np.ndarray | None  # each row's line in its file
_DAY = np.timedelta64(24, "h")


@dataclass(frozen=True)
class Reading:
    """How to read a log. `stl_gym.check` documents each field."""

    time: str | None = None
    time_unit: str | None = None
    decimal: str | None = None
    columns: Sequence[str] | None = None
    hold: bool = False

    def __post_init__(self) -> None:
        if self.decimal is not None:
            require_known("decimal mark", self.decimal, ".,")
        if self.time_unit is not None:
            require_known("unit of time", self.time_unit, SECONDS)
        if isinstance(self.columns, str):
            object.__setattr__(self, "columns", [name.strip() for name in self.columns.split(",")])


class Wanted(NamedTuple):
    """The columns to read, of those that a log has."""

    names: Collection[str]
    texts: Collection[str] = ()  # those among them that are compared with text


class Column(NamedTuple):
    values: np.ndarray  # NaN where a cell is empty
    labels: tuple[str, ...] | None = None  # in a column of text, the values are positions in this


class Trace(NamedTuple):
    """The signals that one formula reads."""

    signals: tuple[str, ...]
    states: np.ndarray  # (samples, signals)
    lines: Lines = None
    clock: Clock | None = None
    labels: Mapping[str, tuple[str, ...]] = {}  # the texts that a signal's numbers stand for

    @property
    def time(self) -> str | None:
        """The name of the time column."""
        return self.clock.name if self.clock else None

    @property
    def timer(self) -> Clock | None:
        """The clock, unless it only counts steps."""
        return self.clock if self.clock and self.clock.unit != "steps" else None

    @property
    def places(self) -> np.ndarray:
        """Each row's seconds after the first, or its step if there is no time."""
        return in_seconds(self.timer.ticks, self.timer.tick) if self.timer else np.arange(len(self.states))

    def shown(self, signal: str, value: float) -> float | str:
        """A signal's value as the log has it."""
        return self.labels[signal][int(value)] if signal in self.labels and value >= 0 else float(value)

    def place(self, step: int) -> str:
        return place_of(step, self.lines)

    def since(self, step: int) -> "Trace":
        """Without the rows before this one."""
        lines = None if self.lines is None else self.lines[step:]
        return self._replace(states=self.states[step:], lines=lines, clock=self.clock and self.clock.since(step))


@dataclass(frozen=True, eq=False)
class Log:
    """What was read from one file or data frame. A column's fault is raised only when a formula needs the column."""

    names: Sequence[str]  # of all its columns, read or not
    columns: dict[str, Column | StlGymError]
    samples: int
    lines: Lines = None
    clock: Clock | None = None
    notes: tuple[str, ...] = field(default=())  # what was done to the rows

    def trace(self, signals: Sequence[str]) -> Trace:
        states, labels = np.empty((self.samples, len(signals))), {}
        for position, name in enumerate(signals):
            if isinstance(column := self.columns[name], StlGymError):
                raise StlGymError(str(column))
            states[:, position] = column.values
            if column.labels is not None:
                labels[name] = column.labels
        return Trace(tuple(signals), states, self.lines, self.clock, labels)

    def timed(self, name: str, stamps: np.ndarray, unit: str | None, hold: bool) -> "Log":
        """With a clock, and its rows in the order of time."""
        log, is_dated = self, stamps.dtype.kind == "M"
        for step in np.flatnonzero(~np.isfinite(stamps))[:1]:
            raise StlGymError(f"The time column {name!r} has no time at {place_of(step, self.lines)}. {NO_TIME_HINT}")
        if not len(stamps):
            return log
        # Falling numbers may be a countdown or no time at all, but falling dates are a list with the newest first.
        if is_dated and len(stamps) > 1 and (stamps[1:] < stamps[:-1]).all():
            log, stamps = (
                log._rows(slice(None, None, -1), "The newest row is first, so the last is step 0."),
                stamps[::-1],
            )
        if stamps.dtype.kind == "m" and (midnights := _midnights(stamps)).any():
            stamps = stamps + np.append(0, midnights.cumsum()) * _DAY
            place = place_of(int(midnights.argmax()) + 1, self.lines)
            log = replace(log, notes=(*log.notes, f"The time passes midnight at {place}, so a new day begins there."))
        for step in np.flatnonzero(stamps[1:] < stamps[:-1] if hold else stamps[1:] <= stamps[:-1])[:1] + 1:
            change = f"{_shown(stamps[step])} follows {_shown(stamps[step - 1])}"
            advice = " --hold merges rows of one time." if stamps[step] == stamps[step - 1] else ""
            raise StlGymError(
                f"The time column {name!r} is out of order at {place_of(step, log.lines)}: {change}. "
                f"Each row must be later than the one before.{advice} {NO_TIME_HINT}"
            )
        if hold:
            log, is_last = log.held(), np.append(stamps[1:] != stamps[:-1], True)
            if not is_last.all():
                log, stamps = log._rows(is_last, "Of rows with one time, the last values count."), stamps[is_last]
        return replace(log, clock=make_clock(name, stamps, unit))

    def held(self) -> "Log":
        """With the last value in each empty cell."""
        columns = dict(self.columns)
        for name, column in columns.items():
            if isinstance(column, Column) and (is_empty := np.isnan(column.values)).any():
                latest = np.maximum.accumulate(np.where(is_empty, 0, np.arange(self.samples)))
                columns[name] = column._replace(values=column.values[latest])
        return replace(self, columns=columns)

    def _rows(self, kept: slice | np.ndarray, note: str) -> "Log":
        columns = {
            name: column._replace(values=column.values[kept]) if isinstance(column, Column) else column
            for name, column in self.columns.items()
        }
        lines = None if self.lines is None else np.asarray(self.lines)[kept]
        return Log(self.names, columns, len(np.arange(self.samples)[kept]), lines, None, (*self.notes, note))


def _midnights(stamps: np.ndarray) -> np.ndarray:
    """Which steps between times of day pass midnight. One of over an hour may as well be a timer that restarts."""
    return (np.diff(stamps) <= np.timedelta64(-23, "h")) & (np.ptp(stamps) < _DAY)


def _shown(stamp: np.generic) -> str:
    return str(stamp.astype(f"{stamp.dtype.kind}8[us]").item() if stamp.dtype.kind in "mM" else stamp)


def place_of(step: int, lines: Lines) -> str:
    return f"step {step}" if lines is None else f"step {step} (row {lines[step]} of the file)"

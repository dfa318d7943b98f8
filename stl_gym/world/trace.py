"""A recorded trace: named columns of numbers, with one row for each step."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from stl_gym.errors import StlGymError, require_known
from stl_gym.logic.engine import as_numbers

# A capital T is more often a temperature. A unit may follow, as in `time (s)` or `t_ms`.
_UNIT = r"(?:\s*[(\[].*[)\]]|[ _/]?(?i:[mµun]?s|sec|seconds|min|utc))?"
_TIME_NAMES = [re.compile(name + _UNIT) for name in (r"(?i:(?:date)?[ _]?time[ _]?(?:stamp|step)?)", "t", "(?i:step)")]
_JITTER = 0.4  # of the usual step; a missing row makes it 1, and rounded times stay below
NO_TIME_HINT = 'If that column is not the time, name the right one with --time, or none with --time "".'


class Trace(NamedTuple):
    signals: tuple[str, ...]
    states: np.ndarray  # (samples, signals)
    lines: np.ndarray | None = None  # each row's line in its file

    def place(self, step: int) -> str:
        return place_of(step, self.lines)


def place_of(step: int, lines: np.ndarray | None) -> str:
    return f"step {step}" if lines is None else f"step {step} (row {lines[step]} of the file)"


def time_column(names: Collection[str], chosen: str | None) -> str | None:
    """The column chosen, or by default the one that is named like a time. An empty choice means none."""
    if chosen:
        require_known("column", chosen, names)
    if chosen is not None:
        return chosen or None
    return next((name for pattern in _TIME_NAMES for name in names if pattern.fullmatch(name)), None)


def require_finite(name: str, values: np.ndarray, place: Callable[[int], str]) -> np.ndarray:
    for step in np.flatnonzero(~np.isfinite(values))[:1]:
        raise StlGymError(f"The column {name!r} has {values[step]} at {place(step)}. It needs a finite number.")
    return values


@np.errstate(over="ignore", invalid="ignore")  # times near the greatest number
def require_even(name: str, times: np.ndarray, shown: Any, place: Callable[[int], str]) -> None:
    """Intervals count rows, so they mean a duration only if the rows are evenly spaced."""
    spacing = np.diff(require_finite(name, times, place))

    def refuse(fault: str, step: int, advice: str) -> StlGymError:
        change = f"{shown[step]} follows {shown[step - 1]}"
        return StlGymError(f"The time column {name!r} {fault} at {place(step)}: {change}. {advice} {NO_TIME_HINT}")

    for step in np.flatnonzero(spacing <= 0)[:1] + 1:
        raise refuse("is out of order", step, "Each row must be later than the one before.")
    if len(spacing):
        usual = np.quantile(spacing, 0.5, method="lower")
        for step in np.flatnonzero(abs(spacing - usual) > _JITTER * usual)[:1] + 1:
            fault = "has a gap" if spacing[step - 1] > usual else "is uneven"
            raise refuse(fault, step, f"Intervals count rows, so resample the trace to its usual step of {usual:g}.")


def from_columns(
    columns: Mapping[str, Any], wanted: Sequence[str], check: Callable[[Iterable[str]], None], time: str | None
) -> Trace:
    """The ``wanted`` columns of a mapping or a data frame, whose names go through ``check`` first."""
    names = [name for name in columns if isinstance(name, str)]
    check(names)
    clock, place = time_column(names, time), partial(place_of, lines=None)
    arrays = {}
    for name in dict.fromkeys([*wanted, *([clock] if clock else names[: not wanted])]):
        values = np.asarray(columns[name], object if isinstance(columns[name], list) else None)
        if values.dtype.kind in "mM":
            values = (values - values[:1]) / np.timedelta64(1, "s")
        arrays[name] = as_numbers(values, f"The column {name!r}")
    shapes = {name: values.shape for name, values in arrays.items()}
    if len(set(shapes.values())) != 1 or any(len(shape) != 1 for shape in shapes.values()):
        raise StlGymError(f"A trace needs columns of one length, with a number for each step. The shapes are {shapes}.")
    if clock:
        require_even(clock, arrays[clock], arrays[clock], place)
    (samples,) = shapes.popitem()[1]
    return Trace(tuple(wanted), stacked([require_finite(name, arrays[name], place) for name in wanted], samples))


def stacked(columns: Sequence[np.ndarray], samples: int) -> np.ndarray:
    return np.column_stack(columns) if columns else np.empty((samples, 0))

"""A recorded trace: named columns of numbers, with one row for each step."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from stl_gym.arrays import as_numbers
from stl_gym.errors import StlGymError, require_known

# A capital T is more often a temperature. A unit may follow, as in `time (s)` or `t_ms`.
_UNIT = r"(?:\s*[(\[].*[)\]]|[ _/]?(?i:[mµun]?s|sec|seconds|min|utc))?"
_TIME = r"(?i:(?:%|date|elapsed|sim|simulation|sample|wall|ros)?[ _]?time[ _]?(?:stamp|step)?|elapsed)"
_TIME_NAMES = [re.compile(name + _UNIT) for name in (_TIME, "t", "(?i:step)")]
_JITTER = 0.4  # of the usual step; a missing row makes it 1, and rounded times stay below
NO_TIME_HINT = 'If that column is not the time, name the right one with --time, or none with --time "".'


class Trace(NamedTuple):
    signals: tuple[str, ...]
    states: np.ndarray  # (samples, signals)
    lines: np.ndarray | None = None  # each row's line in its file
    time: str | None = None  # the column whose rows were found to be evenly spaced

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
    if hasattr(columns, "reset_index") and not {columns.index.name or "time"} & set(columns):  # type: ignore[attr-defined]
        columns = _with_index(columns)
    names = [name for name in columns if isinstance(name, str)]
    check(names)
    clock, place = time_column(names, time), partial(place_of, lines=None)
    read = dict.fromkeys([*wanted, *([clock] if clock else names[: not wanted])])
    arrays = {name: _numbers(name, columns[name], NO_TIME_HINT if name == clock else "") for name in read}
    shapes = {name: values.shape for name, values in arrays.items()}
    if len(set(shapes.values())) != 1 or any(len(shape) != 1 for shape in shapes.values()):
        raise StlGymError(f"A trace needs columns of one length, with a number for each step. The shapes are {shapes}.")
    if clock:
        require_even(clock, arrays[clock], arrays[clock], place)
    (samples,) = shapes.popitem()[1]
    states = stacked([require_finite(name, arrays[name], place) for name in wanted], samples)
    return Trace(tuple(wanted), states, time=clock)


def _with_index(frame: Any) -> Any:
    """A data frame with its index as a column, if that has a name or holds times."""
    name = frame.index.name or ("time" if frame.index.dtype.kind in "mM" else None)
    return frame.rename_axis(name).reset_index() if name else frame


def _numbers(name: str, column: Any, advice: str) -> np.ndarray:
    """Times become seconds after the first, and masked entries NaN."""
    if getattr(getattr(column, "dtype", None), "kind", "") in ("m", "M"):
        moments = np.asarray(column, f"{column.dtype.kind}8[ns]")
        return (moments - moments[:1]) / np.timedelta64(1, "s")
    try:
        return np.where(np.ma.getmask(column), np.nan, as_numbers(np.ma.getdata(column), f"The column {name!r}"))
    except StlGymError as error:
        raise StlGymError(f"{error}. {advice}".strip()) from None


def stacked(columns: Sequence[np.ndarray], samples: int) -> np.ndarray:
    return np.column_stack(columns) if columns else np.empty((samples, 0))

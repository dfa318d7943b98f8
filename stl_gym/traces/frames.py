"""A log from columns that are in memory already: a mapping or a data frame."""

from collections.abc import Callable, Sequence
from datetime import date, timedelta
from functools import partial
from typing import Any

import numpy as np

from stl_gym.arrays import as_numbers
from stl_gym.errors import StlGymError
from stl_gym.traces.clock import NO_TIME_HINT, nanoseconds_column, time_column, unit_in, with_nanoseconds
from stl_gym.traces.trace import Column, Log, Reading, Wanted, place_of


def from_columns(source: Any, wanted: Wanted, check: Callable[[Sequence[str]], None], reading: Reading) -> Log:
    """The wanted columns, whose names go through ``check`` first. None, NaN and masked entries are empty cells."""
    if hasattr(source, "reset_index") and not {source.index.name or "time"} & set(source):
        source = _with_index(source)
    names = [name for name in source.keys() if isinstance(name, str)]  # noqa: SIM118
    check(names)
    time, columns, stamps = time_column(names, reading.time), dict[str, Column | StlGymError](), None
    read = [name for name in wanted.names if name in names]
    for name in read or names[: not time]:
        try:
            columns[name] = _labelled(source[name]) if name in wanted.texts else Column(_numbers(name, source[name]))
        except StlGymError as error:
            columns[name] = error
    shapes = {name: column.values.shape for name, column in columns.items() if isinstance(column, Column)}
    if time:
        stamps = _stamps(time, source[time])
        shapes[time] = stamps.shape
    for fault in (fault for fault in columns.values() if not shapes and isinstance(fault, StlGymError)):
        raise fault
    if len(set(shapes.values())) != 1 or any(len(shape) != 1 for shape in shapes.values()):
        raise StlGymError(f"A trace needs columns of one length, with a number for each step. The shapes are {shapes}.")
    log = Log(names, columns, shapes.popitem()[1][0])
    if time is None or stamps is None:
        return log.held() if reading.hold else log
    if fine := nanoseconds_column(names, time):
        stamps = with_nanoseconds(stamps, _numbers(fine, source[fine]))
    return log.timed(time, stamps, reading.time_unit or unit_in(time), reading.hold)


def _with_index(frame: Any) -> Any:
    """A data frame with its index as a column, if that has a name or holds times."""
    name = frame.index.name or ("time" if frame.index.dtype.kind in "mM" else None)
    return frame.rename_axis(name).reset_index() if name else frame


def _kind(column: Any) -> str:
    return getattr(getattr(column, "dtype", None), "kind", "O")


def _numbers(name: str, column: Any) -> np.ndarray:
    """Times become seconds after the first."""
    if _kind(column) in "mM":
        moments = _stamps(name, column)
        return (moments - moments[:1]) / np.timedelta64(1, "s")
    if hasattr(column, "isna") and _kind(column) in "biuf":
        column = column.to_numpy(float, na_value=np.nan)
    values = as_numbers(column.data if np.ma.isMaskedArray(column) else column, f"The column {name!r}")
    values = np.where(column.mask, np.nan, values) if np.ma.isMaskedArray(column) else values
    for step in np.flatnonzero(np.isinf(values))[:1]:
        raise StlGymError(f"The column {name!r} has {values.flat[step]} at step {step}. It needs a finite number.")
    return values


def _labelled(column: Any) -> Column:
    labels: dict[str, int] = {}
    cells = np.asarray(column, object)
    is_empty = np.asarray(column.isna()) if hasattr(column, "isna") else (cells != cells) | np.equal(cells, None)  # type: ignore[call-overload]
    texts = ("" if empty else str(cell) for cell, empty in zip(cells.flat, is_empty.flat, strict=True))
    codes = [labels.setdefault(text, len(labels)) if text else np.nan for text in texts]
    return Column(np.array(codes, float).reshape(cells.shape), tuple(labels))


def _stamps(name: str, column: Any) -> np.ndarray:
    """Numbers in their own type, which says how exact they are; or dates or durations in nanoseconds."""
    if _kind(column) in "mM":
        return np.asarray(column, f"{_kind(column)}8[ns]")
    first = next(iter(column), None) if np.iterable(column) else None
    try:
        if isinstance(first, timedelta | np.timedelta64):
            return np.asarray(column, "m8[ns]")
        if isinstance(first, str | date | np.datetime64):
            import pyarrow as pa

            from stl_gym.traces import dates

            if dates.is_date(str(first)):
                cells = pa.array(list(map(str, column)))
                moments = dates.iso_moments(cells)
                return dates.moments(name, cells, partial(place_of, lines=None)) if moments is None else moments
        values = _numbers(name, column)
    except (ValueError, TypeError) as error:
        raise StlGymError(f"{str(error).removesuffix(NO_TIME_HINT).rstrip('. ')}. {NO_TIME_HINT}") from None
    own = np.asarray(column)
    return own if np.isfinite(values).all() and (own.dtype.kind in "iu" or own.dtype == np.float32) else values

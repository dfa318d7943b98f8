"""Dates and times of day, as text, read by Arrow and pandas."""

import re
import warnings
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stl_gym.errors import StlGymError
from stl_gym.traces.cells import Place
from stl_gym.traces.clock import NO_TIME_HINT

DURATION = re.compile(r"\d+:\d\d?(:\d\d?)?([.,]\d+|:\d{3})?( ?[AaPp][Mm])?")
_WITH_UNIT = re.compile(r"-?\d+(\.\d+)? ?(ms|s|sec|min|hr)")  # as MATLAB writes a timetable
_COMPACT = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d(T\d{4}.*|[0-2]\d[0-5]\d[0-5]\d)?")  # 20240301T1000
_DATE = re.compile(r"\d+ days? |\d+:\d\d|\d{1,4}([-/.])\w{1,3}\1\d{2,4}(?!\d)|.{0,14}\b[A-Za-z]{3,9}\b.*\d{4}")


def is_date(cell: str, name: str = "") -> bool:
    """Whether a cell is a date, a time of day or a duration, and no number. ``name`` is its column's."""
    if _COMPACT.fullmatch(cell):
        return len(cell) > 8 or "date" in name.lower()
    return bool(_DATE.match(cell) or _WITH_UNIT.fullmatch(cell)) and not re.fullmatch(r"\d{1,3}(\.\d{3})+(,\d*)?", cell)


def iso_moments(cells: pa.Array) -> np.ndarray | None:
    """The usual ISO 8601 stamps, all with a zone or all without, at Arrow's speed."""
    for zone in (None, "UTC"):
        with suppress(pa.ArrowInvalid):
            cells[:1].cast(pa.timestamp("ns", zone))  # a cast that fails is slow
            return cells.cast(pa.timestamp("ns", zone)).to_numpy()
    return None


def moments(name: str, cells: pa.Array, place: Place) -> np.ndarray:
    """Any dates, or durations such as 1:05:00.2, in nanoseconds. Day and month are never guessed."""
    import pandas as pd

    texts = pc.replace_substring_regex(cells, r"(:\d\d),(\d)", r"\1.\2")
    texts = pc.replace_substring_regex(texts, r"(\d:\d\d:\d\d):(\d{3})$", r"\1.\2")  # milliseconds after a colon
    texts = pc.replace_substring_regex(texts, r"^([^:]*\d:\d\d:\d\d)( [AaPp][Mm])?$", r"\1.0\2")  # one format for all
    first = texts[0].as_py()
    has_unit = " day" in first or bool(_WITH_UNIT.fullmatch(first))
    is_duration = bool(DURATION.fullmatch(first)) or has_unit
    with warnings.catch_warnings(action="ignore"):
        if has_unit:
            texts = pc.replace_substring_regex(texts, r"^[-+\d.]*$|.*,.*", "NaT")  # pandas would misread these
            readings = [pd.to_timedelta(texts.to_pandas(), errors="coerce")]
        elif is_duration and first[-1].isdigit():
            texts = pc.replace_substring_regex(texts, r"^(\d+:[\d.]+)$", r"0:\1")
            is_plain = pc.match_substring_regex(texts, r"^\d{1,6}:\d{1,6}:\d{1,6}(\.\d*)?$")
            parts = pc.split_pattern(pc.if_else(is_plain, texts, "nan:0:0"), ":").flatten().cast(pa.float64())
            readings = [pd.to_timedelta((parts.to_numpy().reshape(-1, 3) @ [3600e9, 60e9, 1e9]).round(), "ns")]
        else:
            series = texts.to_pandas()
            readings = [pd.to_datetime(series, format=each, utc=True, errors="coerce") for each in _formats(first)]
    best = min(readings, key=lambda reading: reading.isna().sum())
    for step in np.flatnonzero(best.isna())[:1]:
        raise StlGymError(
            f"The time column {name!r} has {cells[step].as_py()[:40]!r} at {place(step)}, which is not an ISO 8601 "
            f"time, nor written like the others. {NO_TIME_HINT}"
        )
    try:
        stamps = [pd.Index(each).as_unit("ns").asi8 for each in readings if not each.isna().any()]
    except ValueError as error:
        raise StlGymError(f"The time column {name!r} is out of range: {error}. {NO_TIME_HINT}") from None
    if any((each - each[0] != stamps[0] - stamps[0][0]).any() for each in stamps):
        raise StlGymError(
            f"The time column {name!r} begins with {cells[0].as_py()!r} at {place(0)}, and its dates may have "
            f"the day or the month first. Write them in ISO 8601, as in 2024-03-01. {NO_TIME_HINT}"
        )
    return stamps[0].view("m8[ns]" if is_duration else "M8[ns]")


def _zone(suffix: str) -> str:
    return suffix if re.fullmatch(" [A-Z]{3,4}", suffix) else " " * suffix.startswith(" ") + "%z" * bool(suffix)


def _formats(first: str) -> list[str]:
    """The formats that a column may have, by its first cell. With points, the day is always first."""
    from pandas.tseries.api import guess_datetime_format

    if re.match(r"\d{4}-\d\d-\d\d", first) and not first.upper().endswith(("M", "UTC")):
        return ["ISO8601"]
    if _COMPACT.fullmatch(first):
        return ["%Y%m%d%H%M%S" if first.isdigit() and len(first) > 8 else "ISO8601"]
    half_day = re.search(r"(?i) ?[ap]m$", first)
    clock = re.search(r"\d+:\d\d?(:\d\d?)?(\.\d+)?", first)
    if not clock:
        time, day = "", first
    else:
        seconds = (":%S" if clock[1] else "") + (".%f" if clock[2] else "")
        zone = half_day[0][:-2] + "%p" if half_day else _zone(first[clock.end() :])
        time, day = f"{'%I' if half_day else '%H'}:%M{seconds}{zone}", first[: clock.start()]
    if numeric := re.fullmatch(r"\d\d?([-/.])\d\d?\1(\d\d|\d{4})([ ,T]*)", day):
        mark, year = numeric[1], "%Y" if len(numeric[2]) == 4 else "%y"
        orders = [("%d", "%m")] if mark == "." else [("%d", "%m"), ("%m", "%d")]
        return [mark.join([*order, year]) + numeric[3] + time for order in orders]
    with suppress(ValueError, OverflowError):
        return [(guess_datetime_format(first) or "ISO8601") if day else time]
    return ["ISO8601"]

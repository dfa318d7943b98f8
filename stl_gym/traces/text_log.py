"""A log from text: its batches of cells become columns of numbers as they arrive."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stl_gym.errors import StlGymError
from stl_gym.limits import require_memory
from stl_gym.traces import dates
from stl_gym.traces.cells import DecimalMark, Place, first_true, holds, numbers
from stl_gym.traces.clock import NO_TIME_HINT, nanoseconds_column, time_column, unit_in, with_nanoseconds
from stl_gym.traces.csv_file import Rows
from stl_gym.traces.header import MOST_LINES_ABOVE, find_header
from stl_gym.traces.trace import Column, Lines, Log, Reading, Wanted, place_of

MEMORY_FOR_A_CELL = 32  # bytes, at the peak of reading
_LONGEST_FIRST_LINES = 2**22


def read_text_log(text: IO[str], wanted: Wanted, check: Callable[[Sequence[str]], None], reading: Reading) -> Log:
    """The wanted columns of a table. Its names go through ``check`` before any row is read."""
    head = list(islice(iter(partial(text.readline, _LONGEST_FIRST_LINES), ""), MOST_LINES_ABOVE + 50))
    header = find_header(head, wanted.names, reading.columns)
    try:
        check(header.names)
    except StlGymError as error:
        is_remark = header.line and head[header.line - 1].startswith("#")
        hint = f"\nIf row {header.line} is a comment and no header, name the columns with --columns."
        raise StlGymError(f"{error}{hint if is_remark else ''}") from None
    time = time_column(header.names, reading.time)
    days = [name for name in header.names if time and name != time and re.fullmatch("(?i)date|datum", name)]
    extras = [name for name in (time, nanoseconds_column(header.names, time)) if name]
    names = [name for name in dict.fromkeys([*wanted.names, *extras]) if name in header.names]
    for name in (name for name in names if header.names.count(name) > 1):
        raise StlGymError(f"Row {header.line} names {header.names.count(name)} columns {name!r}. Rename them.")
    sample = "".join(head[header.last_line :])
    mark = DecimalMark(reading.decimal, header.delimiter * (len(header.names) > 1 or header.delimiter == ","), sample)
    table, read = _Table(time, wanted, mark, reading.hold), list(dict.fromkeys([*names, *days[:1]]))
    has_two_fields = True
    for cells, rows in Rows(header, read, has_time=time is not None).batches(sample, text):
        batch = dict(zip(read, cells, strict=False))
        if time and days and dates.DURATION.fullmatch(batch[time][0].as_py()):  # a time of day, beside its date
            dated = pc.binary_join_element_wise(batch[days[0]], batch[time], " ")
            batch[time] = dated if dates.is_date(batch[days[0]][0].as_py()) else batch[time]
        has_two_fields = has_two_fields and time is not None and _are_two_fields(batch[time])
        table.add({name: batch[name] for name in names}, rows)
    columns, lines, stamps = table.finish()
    log = Log(header.names, columns, table.samples, lines, notes=table.notes())
    if time is None or stamps is None:
        return log.held() if reading.hold else log
    units = dict(zip(header.names, header.units, strict=False))
    unit = reading.time_unit or unit_in(time) or unit_in(units.get(time, ""))
    if not has_two_fields:
        return log.timed(time, stamps, unit, reading.hold)
    label = f"{time} {units.get(time, '')}".lower()
    unit = reading.time_unit or ("min" if "h:m" in label else "s" if "m:s" in label else None)
    log = log.timed(time, stamps * (60 if unit == "min" else 1), None, reading.hold)
    return log if unit or not log.clock else replace(log, clock=replace(log.clock, source="two fields"))


class _Table:
    """Columns that grow by a batch at a time. Cells stay text only while their meaning is in doubt."""

    def __init__(self, time: str | None, wanted: Wanted, mark: DecimalMark, allows_nan: bool) -> None:
        self.samples = 0
        self._time, self._wanted, self._mark, self._allows_nan = time, wanted, mark, allows_nan
        self._parts: dict[str, list[np.ndarray | tuple[pa.Array, Place]]] = {}
        self._faults: dict[str, StlGymError] = {}
        self._labels: dict[str, dict[str, int]] = {name: {} for name in wanted.texts}
        self._lines: list[range | np.ndarray] = []
        self._dates: list[pa.Array | np.ndarray] = []
        self._percent: dict[str, bool] = {}  # by each column's first value

    def add(self, batch: dict[str, pa.Array], lines: range | np.ndarray) -> None:
        place = partial(_place, self.samples, lines)
        if self._time and (
            self._dates or (not self.samples and dates.is_date(batch[self._time][0].as_py(), self._time))
        ):
            cells = batch.pop(self._time)
            moments = dates.iso_moments(cells)
            self._dates.append(cells if moments is None else moments)
        self.samples += len(lines)
        self._lines.append(lines)
        require_memory(f"Reading {self.samples:,} rows", MEMORY_FOR_A_CELL * self.samples * max(len(batch), 1))
        numeric = {name: cells for name, cells in batch.items() if name not in self._labels or name == self._time}
        numeric = {name: self._without_percent(name, cells, place) for name, cells in numeric.items()}
        self._mark.observe(numeric, place)
        for name, cells in (batch | numeric).items():
            parts = self._parts.setdefault(name, [])
            if name not in numeric:
                parts.append(_codes(cells, self._labels[name]))
            elif self._mark.known or not (holds(cells, ".") or holds(cells, ",")):
                parts.append(self._numbers(name, cells, place, self._mark.known or "."))
            else:
                parts.append((cells, place))

    def _without_percent(self, name: str, cells: pa.Array, place: Place) -> pa.Array:
        """50% is 50, if the whole column is written so. Beside it, 0.5 could be either a half or half a percent."""
        if name == self._time or (self._percent.get(name) is False and not holds(cells, "%")):
            return cells
        is_filled, is_percent = pc.not_equal(cells, ""), pc.match_substring_regex(cells, r"\d[\s\pZ]?%$")
        if (first := first_true(is_filled)) is None:
            return cells
        if not self._percent.setdefault(name, is_percent[first].as_py()):
            return cells
        if (step := first_true(pc.and_not(is_filled, is_percent))) is not None:
            fault = f"The column {name!r} is in percent, but has {cells[step].as_py()[:40]!r} at {place(step)}."
            self._faults.setdefault(name, StlGymError(fault))
        return pc.replace_substring_regex(cells, r"[\s\pZ]?%$", "")

    def notes(self) -> tuple[str, ...]:
        names = (name for name, is_percent in self._percent.items() if is_percent)
        return tuple(f"The column {name!r} is in percent: 50% is read as 50, not 0.5." for name in names)

    def finish(self) -> tuple[dict[str, Column | StlGymError], Lines, np.ndarray | None]:
        """The columns, each row's line, and the time stamps."""
        is_unbroken = self._lines[-1][-1] - self._lines[0][0] + 1 == self.samples
        lines: Lines = range(self._lines[0][0], self._lines[-1][-1] + 1)
        if not is_unbroken:
            lines = np.concatenate([np.arange(x.start, x.stop) if isinstance(x, range) else x for x in self._lines])
        mark, columns = self._mark.decide(), dict[str, Column | StlGymError]()
        for name in list(self._parts):
            parts = [self._numbers(name, *x, mark) if isinstance(x, tuple) else x for x in self._parts.pop(name)]
            labels = tuple(self._labels[name]) if name in self._labels and name != self._time else None
            columns[name] = self._faults.get(name) or Column(np.concatenate(parts), labels)
            del parts
            pa.default_memory_pool().release_unused()
        if self._time is None:
            return columns, lines, None
        stamps = self._stamps(self._time, columns, lines)
        if self._time not in self._wanted.names:
            columns.pop(self._time, None)
        elif self._dates:
            columns[self._time] = Column((stamps - stamps[0]) / np.timedelta64(1, "s"))
        return columns, lines, stamps

    def _stamps(self, time: str, columns: dict[str, Column | StlGymError], lines: Lines) -> np.ndarray:
        if self._dates:
            if all(isinstance(part, np.ndarray) for part in self._dates):
                return np.concatenate(self._dates)
            texts = [pa.array(part).cast(pa.string()) if isinstance(part, np.ndarray) else part for part in self._dates]
            return dates.moments(time, pa.concat_arrays(texts), partial(place_of, lines=lines))
        values = []
        for name in filter(None, (time, nanoseconds_column(columns, time))):
            if isinstance(column := columns[name], StlGymError):
                raise StlGymError(f"{column} A time is a number, or a date as in ISO 8601. {NO_TIME_HINT}")
            values.append(column.values)
        return with_nanoseconds(*values)

    def _numbers(self, name: str, cells: pa.Array, place: Place, mark: str) -> np.ndarray:
        if name == self._time and cells[0].as_py().isdigit():
            with suppress(pa.ArrowInvalid):  # nanoseconds since 1970 have more digits than a float
                return cells.cast(pa.int64()).to_numpy()
        try:
            return np.empty(0) if name in self._faults else numbers(name, cells, mark, place, self._allows_nan)
        except StlGymError as error:
            self._faults[name] = error
            return np.empty(0)


def _are_two_fields(cells: pa.Array) -> bool:
    """Whether all cells are like 10:30, which may be hours and minutes, or minutes and seconds."""
    return ":" in cells[0].as_py() and pc.all(pc.match_substring_regex(cells, r"^\d+:\d\d$")).as_py()


def _place(start: int, lines: range | np.ndarray, step: int) -> str:
    return f"step {start + step} (row {lines[step]} of the file)"


def _codes(cells: pa.Array, labels: dict[str, int]) -> np.ndarray:
    distinct = cells.dictionary_encode()
    codes = [labels.setdefault(text, len(labels)) if text else np.nan for text in distinct.dictionary.to_pylist()]
    return np.array(codes, float)[distinct.indices.to_numpy()]

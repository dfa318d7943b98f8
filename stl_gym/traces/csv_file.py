"""Traces in CSV files, as people save them: any usual delimiter, a title above the header, blank lines."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from stl_gym.errors import StlGymError, require_known
from stl_gym.files import PathLike, exists, read_text
from stl_gym.limits import require_memory
from stl_gym.traces import cells as trace_cells
from stl_gym.traces.trace import NO_TIME_HINT, Trace, place_of, require_even, require_finite, stacked, time_column

_DELIMITERS = "\t;,|"  # by preference: a name may well hold a comma, but hardly a tab
_MOST_LINES_ABOVE_THE_HEADER = 200
_MEMORY_FOR_A_BYTE = 12
_ONLY_NUMBERS = re.compile(r'[-+\d.,;|\s"]*\d[-+\d.,;|\seE"]*')


class _Header(NamedTuple):
    line: int
    delimiter: str
    names: list[str]


class _Columns(NamedTuple):
    values: Mapping[str, np.ndarray]
    shown: Mapping[str, Any]  # as messages quote them
    lines: np.ndarray


def read_trace(
    path: PathLike,
    wanted: Sequence[str],
    check: Callable[[Iterable[str]], None],
    time: str | None = None,
    decimal: str | None = None,
) -> Trace:
    """The ``wanted`` columns of a file, whose names go through ``check`` first. Other columns may hold anything."""
    if decimal is not None:
        require_known("decimal mark", decimal, ".,")
    if exists(path):
        require_memory(f"Reading {path}", _MEMORY_FOR_A_BYTE * Path(path).stat().st_size)
    text = read_text(path)
    try:
        header = _find_header(text, wanted)
        check(header.names)
        return _read(text, header, wanted, time_column(header.names, time), decimal)
    except (StlGymError, csv.Error) as error:
        raise StlGymError(f"{path}: {error}") from None


def _find_header(text: str, wanted: Sequence[str]) -> _Header:
    """The first line with all the wanted names; failing that, the likeliest, so that a message can list its names."""
    sniffer, candidates = csv.Sniffer(), []
    sniffer.preferred = list(_DELIMITERS)
    for number, line in enumerate(islice(_lines(text), _MOST_LINES_ABOVE_THE_HEADER + 1), start=1):
        line = line.strip(" \n").removeprefix("#").lstrip(" ")  # NumPy writes its header as a comment
        try:
            delimiter = sniffer.sniff(re.sub(r""""[^"]*"|['"]""", "_", line[:2000]), _DELIMITERS).delimiter
        except csv.Error:
            delimiter = ";"  # one column, in which a comma can only be part of a number
        names = [name.strip() for name in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])]
        while names and not names[-1]:
            names.pop()
        if wanted and set(wanted) <= set(names):
            return _Header(number, delimiter, names)
        if names and not _ONLY_NUMBERS.fullmatch(line):
            candidates.append(_Header(number, delimiter, names))
        elif len(names) > 1:  # the samples have begun
            break
    if not candidates:
        raise StlGymError("There is no header. A trace needs a line of column names above its numbers.")
    return max(candidates, key=lambda header: (len(set(wanted) & set(header.names)), len(header.names)))


def _lines(text: str) -> Iterable[str]:
    return (match[0] for match in re.finditer(".*\n|.+", text))


def _read(text: str, header: _Header, wanted: Sequence[str], clock: str | None, decimal: str | None) -> Trace:
    names = list(dict.fromkeys([*wanted, *([clock] if clock else [])]))
    for name in names:
        if header.names.count(name) > 1:
            raise StlGymError(f"Row {header.line} names {header.names.count(name)} columns {name!r}. Rename them.")
    body = text[sum(map(len, islice(_lines(text), header.line))) :]
    plain = None if decimal == "," else _plain(body, header, names)
    values, shown, lines = plain or _spelled(body, header, names, clock, decimal)
    place = partial(place_of, lines=lines)
    if clock is not None:
        require_even(clock, values[clock], shown[clock], place)
    columns = [require_finite(name, values[name], place) for name in wanted]
    return Trace(tuple(wanted), stacked(columns, len(lines)), lines, clock)


def _plain(body: str, header: _Header, names: Sequence[str]) -> _Columns | None:
    """NumPy reads the usual file three times as fast: commas, and no quotes, blank lines or other spellings."""
    rows = body.rstrip("\n").split("\n")
    if header.delimiter != "," or '"' in body or not names or not all(rows):
        return None
    kinds = [(f"f{position}", float if name in names else "U1") for position, name in enumerate(header.names)]
    try:
        table = np.loadtxt(rows, kinds, comments=None, delimiter=",", ndmin=1)
    except ValueError:
        return None
    values = {name: table[f"f{header.names.index(name)}"] for name in names}
    return _Columns(values, values, header.line + 1 + np.arange(len(rows))) if len(table) == len(rows) else None


def _spelled(body: str, header: _Header, names: Sequence[str], clock: str | None, decimal: str | None) -> _Columns:
    cells, lines = _cells(body, header, names, has_time=clock is not None)
    columns, place, values = dict(zip(names, cells, strict=False)), partial(place_of, lines=lines), {}
    if clock is not None and trace_cells.is_clock_time(columns[clock][0]):
        values[clock] = trace_cells.seconds(clock, columns[clock], place)
    numeric = {name: column for name, column in columns.items() if name not in values}
    mark = decimal or trace_cells.decimal_mark(numeric, body, header.delimiter * (len(header.names) > 1), place)
    for name, column in numeric.items():
        advice = f"Dates must be in ISO 8601. {NO_TIME_HINT}" if name == clock else ""
        values[name] = trace_cells.numbers(name, column, mark, place, advice)
    return _Columns(values, columns, lines)


def _cells(body: str, header: _Header, names: Sequence[str], has_time: bool) -> tuple[list[list[str]], np.ndarray]:
    """The cells of the named columns, and the line of each row."""
    if '"' in body:  # a strict reader notices an unclosed quote, but also minds spaces after a closed one
        body = re.sub(rf'" +(?=[{header.delimiter}\n]|$)', '"', body)
        body = re.sub(r'(?m)^ *""$', "NaN", body) if len(header.names) == 1 else body  # a lost sample, not spacing
    reader = csv.reader(io.StringIO(body), delimiter=header.delimiter, skipinitialspace=True, strict=True)
    positions = [header.names.index(name) for name in names] or [0]
    pick, width, first = itemgetter(*positions), len(header.names), positions[0]
    cells: list[str] = []
    keep, lines, blank = cells.extend if len(positions) > 1 else cells.append, [], 0
    try:
        for row in reader:
            if blank or len(row) != width or not row[first]:
                line = header.line + reader.line_num
                if not "".join(row).strip():
                    # An empty line between rows of several cells is no row, and a time column would show a loss.
                    blank = blank or (line if not has_time and (width == 1 or len(row) >= width) else 0)
                    continue
                _require_whole_row(row, line, header, blank)
            keep(pick(row))
            lines.append(reader.line_num)
    except csv.Error as error:
        line = header.line + (lines[-1] if lines else 0)
        raise StlGymError(
            f"The text after row {line} is not a table: {error}. Is a quotation mark unmatched?"
        ) from None
    if not lines:
        raise StlGymError(f"There are no rows under the header in row {header.line}.")
    return [cells[k :: len(positions)] for k in range(len(positions))], header.line + np.array(lines)


def _require_whole_row(row: Sequence[str], line: int, header: _Header, blank: int) -> None:
    width = len(header.names)
    if blank:
        raise StlGymError(
            f"Row {blank} is blank: it could be a missing sample of {', '.join(map(repr, header.names[:8]))}, or mere "
            "spacing, and the steps after it depend on which. Fill it in or delete it."
        )
    if len(row) < width or "".join(row[width:]).strip():
        hint = " If its numbers have decimal commas, save it with semicolons between the cells."
        raise StlGymError(
            f"Row {line} has {len(row)} cell(s), but the header in row {header.line} has {width}."
            + (hint if header.delimiter == "," and len(row) > width else "")
        )

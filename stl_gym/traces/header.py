"""Where a text file's table begins: its header, its delimiter, and perhaps a row of units."""

import csv
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from stl_gym.errors import StlGymError
from stl_gym.traces.clock import time_column

MOST_LINES_ABOVE = 200
_DELIMITERS = "\t;,|"  # by preference: a name may well hold a comma, but hardly a tab
_ONLY_NUMBERS = re.compile(r'[-+.,;|\s"]*+\d[-+\d.,:/;|\seETZ"]*+')
_NUMBER = re.compile(r"[-+−]?[.,]?\d[-+\d.,:/\seETZ]*+")
_SPACED_NAME = re.compile(r'"([^"]*)"|(\S+(?: [(\[][^)\]]*[)\]])?)')  # `speed (m/s)` is one
_UNIT = re.compile(
    r"[(\[].*[)\]]|[%°].*|(?!(?i:n/a))[^\W\d]{1,4}/\w{1,4}(\^?\d)?|[kMcmµμun]?(s|m|g|V|A|W|N|Nm|J|K|Hz|Pa|bar|rad)"
    r"|(?i:sec|secs|seconds|min|h|deg|degc|rpm|mph|kph|psi|ft|met(er|re)s)"
)
# A spreadsheet's failed cell, such as #N/A, begins no comment.
COMMENT = re.compile(r"\s*#(?!N/A|[A-Z/0]+[!?]|#*[,;\t|])")


class Header(NamedTuple):
    line: int  # from 1; 0 if the caller gave the names
    delimiter: str  # a space stands for any run of spaces and tabs
    names: list[str]
    units: list[str]  # from the row under it, if there is one
    last_line: int  # the samples come after this
    is_labelled: bool  # its first column holds text, so a # there may be part of a sample


def find_header(lines: Sequence[str], wanted: Collection[str], names: Sequence[str] | None) -> Header:
    """The header among a file's first lines, or with ``names`` the layout of a file that has none."""
    line, delimiter, names = _given(lines, names) if names else _likeliest(lines, set(wanted))
    rows = _rows_after(lines, line, delimiter)
    (number, first), (_, second) = next(rows, (0, [""])), next(rows, (0, [""]))
    numbers = [cell for cell in first if _NUMBER.fullmatch(cell) and not re.fullmatch(r"1(/\w+)?", cell)]
    cells = list(zip(names, first, second, strict=False))
    has_unit = any(_UNIT.fullmatch(unit) and _NUMBER.fullmatch(below) for _, unit, below in cells)
    time, is_dashes = time_column(names, None), set(first) <= {"", "-"}  # a sample would have a time
    has_no_time = any(
        name == time and (is_dashes or unit.isalpha()) and _NUMBER.fullmatch(below) for name, unit, below in cells
    )
    units, last_line = (first, number) if not numbers and (has_unit or has_no_time) else ([], line)
    is_labelled = {bool(_NUMBER.fullmatch(row[0])) for _, row in _rows_after(lines, last_line, delimiter)} != {True}
    return Header(line, delimiter, list(names), units, last_line, is_labelled)


def _likeliest(lines: Sequence[str], wanted: set[str]) -> tuple[int, str, list[str]]:
    """The line with the most wanted names; with none, the widest, so that a message can list its names."""
    candidates: list[tuple[int, str, list[str]]] = []
    for number, line in enumerate(lines[: MOST_LINES_ABOVE + 1], start=1):
        line = (
            line.strip(" \n").removeprefix("#").removeprefix("% ").lstrip(" ")
        )  # NumPy writes its header as a comment
        delimiter, names = _split_names(line, lines, number)
        is_complete = bool(wanted) and any(wanted <= set(known) for _, _, known in candidates)
        if is_complete and any(map(_NUMBER.fullmatch, names)):
            break
        if wanted & set(names) or (names and not _ONLY_NUMBERS.fullmatch(line)):
            candidates.append((number, delimiter, names))
        elif len(names) > 1 and not COMMENT.match(lines[number - 1]):  # the samples have begun
            break
    candidates = [each for each in candidates if wanted & set(each[2]) or not _is_sample(each[2])]
    if not candidates:
        raise StlGymError(
            "There is no header. Put a line of column names above the numbers, or name them, as in --columns time,x,y."
        )

    def merit(candidate: tuple[int, str, list[str]]) -> tuple[int, bool, int]:
        number, _, names = candidate
        found = len(wanted & set(names))
        return found, bool(found) and not COMMENT.match(lines[number - 1]), len(names)

    return max(candidates, key=merit)


def _is_sample(cells: Sequence[str]) -> bool:
    return 2 * sum(bool(_NUMBER.fullmatch(cell)) for cell in cells) >= len(cells)


def _given(lines: Sequence[str], names: Sequence[str]) -> tuple[int, str, Sequence[str]]:
    for delimiter in _DELIMITERS + " ":
        _, cells = next(_rows_after(lines, 0, delimiter), (0, []))
        if len(cells) >= len(names) and not any(cells[len(names) :]):
            return 0, delimiter, names
    raise StlGymError(f"--columns names {len(names)} column(s), but the first row has another number of cells.")


def _split_names(line: str, lines: Sequence[str], number: int) -> tuple[str, list[str]]:
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_DELIMITERS)
    try:
        delimiter = sniffer.sniff(re.sub(r""""[^"]*"|['"]""", "_", line[:2000]), _DELIMITERS).delimiter
    except csv.Error:
        delimiter = ""
    if delimiter == "\t" and "  " in line:  # aligned by eye, with both
        _, row = next(_rows_after(lines, number, "\t"), (0, []))
        delimiter = "" if any("  " in cell and _NUMBER.fullmatch(cell) for cell in row) else delimiter
    names = _cells(line, delimiter or ";")  # in one column, a comma can only be part of a number
    while names and not names[-1]:
        names.pop()
    _, row = next(_rows_after(lines, number, delimiter or ";"), (0, []))
    is_comment = lines[number - 1].startswith("#")  # NumPy's header need not have the rows' delimiter
    if not delimiter or (is_comment and len(row) == 1):
        words = names if delimiter else [quoted or bare for quoted, bare in _SPACED_NAME.findall(line)]
        for other in (_DELIMITERS * is_comment + " ") * (len(words) > 1):
            rows = [cells for _, cells in islice(_rows_after(lines, number, other), 2)]
            if rows and all(len(cells) == len(words) for cells in rows) and any(map(_NUMBER.fullmatch, rows[-1])):
                return other, words
    return delimiter or ";", names


def _rows_after(lines: Sequence[str], number: int, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    for later in range(number, len(lines)):
        if not COMMENT.match(lines[later]) and any(cells := _cells(lines[later], delimiter)):
            yield later + 1, cells


def _cells(line: str, delimiter: str) -> list[str]:
    line = " ".join(line.split()) if delimiter == " " else line
    return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])]

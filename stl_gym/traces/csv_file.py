"""The rows of a text file, a block at a time, so that only the columns in use are ever held."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from functools import reduce
from typing import IO, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from stl_gym.errors import StlGymError
from stl_gym.traces.header import COMMENT, Header

_BLOCK = 2**21  # characters
_MOST_LINES_IN_A_CELL = 1000
_MOST_SUMMARIES = 6  # rows at the end
_TOTAL, _AVERAGE, _SUMMARY = (
    re.compile(rf'(?i)[\s,;|"]*+({words})\b')
    for words in (
        "(?:grand |sub)?totals?|sum|summe|gesamt",
        "average|avg|mean|mittelwert",
        r"average|avg|mean|mittelwert|median|(?:min|max)(?:imum)?|count|std\w*",
    )
)


class Batch(NamedTuple):
    cells: list[pa.Array]  # the text of each chosen column, without the spaces around it
    lines: range | np.ndarray  # each row's line in the file


class Rows:
    """The chosen columns under a header. ``has_time`` says that a time column would show a lost sample."""

    def __init__(self, header: Header, names: Sequence[str], has_time: bool) -> None:
        self._header, self._has_time = header, has_time
        self._positions = [header.names.index(name) for name in names] or [0]
        self._blank = 0  # the line of a row that may be a lost sample

    def batches(self, head: str, rest: IO[str]) -> Iterator[Batch]:
        """``head`` holds the first whole lines after the header, and ``rest`` the others."""
        line, first_row, last_rows = self._header.last_line + 1, "", list[tuple[int, str]]()
        for block in _blocks(head, rest):
            block = _single_spaced(block) if self._header.delimiter == " " else block
            end = line + block.count("\n")
            batch = self._regular(block, range(line, end)) or self._irregular(block, line)
            if len(batch.lines):
                first_row = first_row or block.split("\n", batch.lines[0] - line + 1)[-2]
                latest = batch.lines[-_MOST_SUMMARIES:]
                texts = block.rsplit("\n", end - latest[0] + 1)
                last_rows = [*last_rows, *((row, texts[row - end - 1]) for row in latest)][-_MOST_SUMMARIES:]
                yield batch
            line = end
        if not last_rows:
            raise StlGymError(f"There are no rows under the header in row {self._header.line}.")
        is_numbered = re.match(r'[\s"]*[-+.]?\d', first_row)
        for row, text in last_rows if not _TOTAL.match(first_row) else ():
            # In a column of labels, such as modes, most of these words may be a sample's.
            is_last_label = row == last_rows[-1][0] and _AVERAGE.match(text)
            if word := _TOTAL.match(text) or (_SUMMARY.match(text) if is_numbered else is_last_label):
                raise StlGymError(f"Row {row} begins with {word[1]!r}, so it is a summary and no sample. Delete it.")

    def _regular(self, block: str, lines: range) -> Batch | None:
        """Arrow reads a block in which each line is a whole row. Anything else gives None."""
        header, data = self._header, block.encode()
        if self._blank or b"\n#" in data or COMMENT.match(block) or (b'"' in data and _has_loose_quotes(data, header)):
            return None
        width = len(header.names)
        is_closed = data[: data.index(b"\n")].count(header.delimiter.encode()) == width and b'"' not in data
        names = [str(position) for position in range(width + is_closed)]  # each row may end in a delimiter
        chosen = [names[position] for position in self._positions] + names[width:]
        try:
            table = arrow_csv.read_csv(
                pa.BufferReader(data),
                arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
                arrow_csv.ParseOptions(delimiter=header.delimiter),
                arrow_csv.ConvertOptions(column_types=dict.fromkeys(chosen, pa.string()), include_columns=chosen),
            )
        except pa.ArrowInvalid:
            return None
        cells = [column.combine_chunks() for column in table.columns]
        if len(table) != len(lines) or (is_closed and pc.max(pc.binary_length(cells.pop())).as_py()):
            return None
        if (
            not block.isascii()
            or (b" " in data and header.delimiter != " ")
            or (b"\t" in data and header.delimiter != "\t")
        ):
            cells = [pc.utf8_trim_whitespace(column) for column in cells]
        has_blank_row = not pc.min(reduce(pc.add, map(pc.binary_length, cells))).as_py()
        return None if has_blank_row else Batch(cells, lines)

    def _irregular(self, block: str, first_line: int) -> Batch:
        """Python's reader is slower, but gives each row's line, which blank lines, comments and faults need."""
        header, width = self._header, len(self._header.names)
        if '"' in block:  # a strict reader notices an unclosed quote, but also minds spaces after a closed one
            block = re.sub(rf'" +(?=[{header.delimiter}\n])', '"', block)
            block = re.sub(r'(?m)^ *""$', "NaN", block) if width == 1 else block  # a lost sample, not spacing
        texts = ("\n" if "#" in text and self._is_comment(text) else text for text in io.StringIO(block))
        reader = csv.reader(texts, delimiter=header.delimiter, skipinitialspace=True, strict=True)
        comments = {first_line + k for k, text in enumerate(io.StringIO(block)) if "#" in text} if width == 1 else ()
        rows, lines = [], list[int]()
        try:
            for row in reader:
                line = first_line + reader.line_num - 1
                if "".join(row).strip():
                    if self._blank or len(row) != width:
                        self._require_whole(row, line)
                    rows.append(row)
                    lines.append(line)
                elif not (self._blank or self._has_time or line in comments) and (width == 1 or len(row) >= width):
                    self._blank = line  # but an empty line between rows of several cells is no row
        except csv.Error as error:
            raise StlGymError(
                f"The text after row {lines[-1] if lines else first_line - 1} is not a table: {error}. "
                "Is a quotation mark unmatched?"
            ) from None
        cells = [pa.array([row[position].strip() for row in rows], pa.string()) for position in self._positions]
        return Batch(cells, np.array(lines, np.int64))

    def _is_comment(self, text: str) -> bool:
        header = self._header
        may_be_a_label = header.is_labelled and text.count(header.delimiter) >= len(header.names) - 1 > 0
        return bool(COMMENT.match(text)) and not (
            may_be_a_label and re.search(rf'[{header.delimiter}][ "]*[-+.\d]', text)
        )

    def _require_whole(self, row: Sequence[str], line: int) -> None:
        header, width = self._header, len(self._header.names)
        if self._blank:
            names = ", ".join(map(repr, header.names[:8]))
            raise StlGymError(
                f"Row {self._blank} is blank: it could be a missing sample of {names}, "
                "or mere spacing, and the steps after it depend on which. Fill it in or delete it."
            )
        if len(row) < width or "".join(row[width:]).strip():
            hint = " If its numbers have decimal commas, save it with semicolons between the cells."
            names = f"the header in row {header.line}" if header.line else "--columns"
            raise StlGymError(
                f"Row {line} has {len(row)} cell(s), but {names} has {width}."
                + (hint if header.delimiter == "," and len(row) > width else "")
            )


def _blocks(head: str, rest: IO[str]) -> Iterator[str]:
    """Whole lines, not cut inside a quoted cell."""
    while block := head + rest.read(_BLOCK):
        parts, quotes, head = [block], block.count('"'), ""
        while (quotes % 2 or not parts[-1].endswith("\n")) and len(parts) < _MOST_LINES_IN_A_CELL and parts[-1]:
            parts.append(rest.readline(_BLOCK))
            quotes += parts[-1].count('"')
        block = "".join(parts).rstrip("\0\x1a")  # what a logger that lost power, or DOS, leaves at the end
        yield block if block.endswith("\n") else block + "\n"


def _single_spaced(block: str) -> str:
    block = block.replace("\t", " ")
    while "  " in block:
        block = block.replace("  ", " ")
    return block.replace("\n ", "\n").replace(" \n", "\n").lstrip(" ")


def _has_loose_quotes(data: bytes, header: Header) -> bool:
    """Whether a quoted cell may span lines, be unclosed or follow a space. Arrow would take those silently."""
    codes = np.frombuffer(data, np.uint8)
    quotes_before_line_ends = np.flatnonzero(codes == ord('"')).searchsorted(np.flatnonzero(codes == ord("\n")))
    return bool((quotes_before_line_ends % 2).any()) or (header.delimiter != " " and b' "' in data)

"""Read a log from whatever holds it. Files bring in Arrow, which columns in memory do without."""

import os
from collections.abc import Callable, Sequence
from typing import IO, Any

from stl_gym.errors import StlGymError
from stl_gym.limits import require_memory
from stl_gym.traces.clock import nanoseconds_column, time_column
from stl_gym.traces.frames import from_columns
from stl_gym.traces.trace import Log, Reading, Wanted

Check = Callable[[Sequence[str]], None]


def read_log(source: Any, wanted: Wanted, check: Check, reading: Reading) -> Log:
    """The wanted columns of a file, a mapping or a data frame. Other columns may hold anything.

    ``check`` sees the names of all columns first, and may raise. A file's kind is told by its bytes, not its name.
    """
    if not isinstance(source, str | os.PathLike):
        return from_columns(source, wanted, check, reading)
    from stl_gym.traces import sources
    from stl_gym.traces.text_log import read_text_log

    with sources.opened(source) as stream:
        start = sources.first_bytes(stream)
        if start.startswith(sources.PARQUET):
            return _read_parquet(stream, wanted, check, reading)
        if not start.startswith(sources.WORKBOOKS):
            return read_text_log(sources.as_text(stream), wanted, check, reading)
        return read_text_log(_sheet_with(wanted, list(sources.sheets(stream)), reading), wanted, check, reading)


def _sheet_with(wanted: Wanted, sheets: Sequence[IO[str]], reading: Reading) -> IO[str]:
    """The one sheet that has the most of the wanted columns."""
    from stl_gym.traces.header import MOST_LINES_ABOVE, find_header

    def count(sheet: IO[str]) -> int:
        lines = [sheet.readline() for _ in range(MOST_LINES_ABOVE + 3)]
        sheet.seek(0)
        try:
            return len(set(wanted.names) & set(find_header(lines, wanted.names, reading.columns).names))
        except StlGymError:
            return -1

    counts = list(map(count, sheets))
    if not counts or (counts.count(max(counts)) > 1 and max(counts) > 0):
        raise StlGymError(
            f"{counts.count(max(counts, default=0))} sheets have these columns. Save one as its own file."
        )
    return sheets[counts.index(max(counts))]


def _read_parquet(stream: IO[bytes], wanted: Wanted, check: Check, reading: Reading) -> Log:
    import pyarrow as pa
    from pyarrow import parquet

    from stl_gym.traces.text_log import MEMORY_FOR_A_CELL

    try:
        file = parquet.ParquetFile(stream)
        stored = {field.name: field.name for field in file.schema_arrow}
        index = "__index_level_0__"  # pandas' name for an index that has none
        if index in stored and pa.types.is_temporal(file.schema_arrow.field(index).type):
            stored.setdefault("time", index)
        time = time_column(stored, reading.time)
        read = {*wanted.names, time, nanoseconds_column(stored, time)} & set(stored) or list(stored)[:1]
        require_memory(
            f"Reading {file.metadata.num_rows:,} rows", MEMORY_FOR_A_CELL * file.metadata.num_rows * len(read)
        )
        columns = {name: file.read([stored[name]]).column(0).to_numpy() if name in read else None for name in stored}
    except (pa.ArrowException, UnicodeError) as error:
        raise StlGymError(f"This is not a Parquet file that can be read: {error}") from None
    return from_columns(columns, wanted, check, reading)

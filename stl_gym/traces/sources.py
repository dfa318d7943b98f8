"""A log's bytes: from a file or standard input, perhaps compressed, as text in any usual encoding or as a workbook."""

import bz2
import csv
import gzip
import io
import lzma
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from pathlib import Path
from typing import IO, Any

from charset_normalizer import from_bytes

from stl_gym.errors import StlGymError
from stl_gym.files import PathLike

PARQUET, WORKBOOKS = b"PAR1", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # the first bytes of each
_COMPRESSED: dict[bytes, Any] = {b"\x1f\x8b": gzip, b"BZh9": bz2, b"\xfd7zXZ": lzma}
# A table of numbers has too few letters to tell one code page from another. So the first that fits is taken.
_NARROW, _WIDE = ["utf_8", "cp1252", "latin_1"], ["utf_16", "utf_16_le", "utf_16_be", "utf_32", "utf_8"]
_SAMPLE_BYTES = 2**18


@contextmanager
def opened(path: PathLike) -> Iterator[IO[bytes]]:
    """The uncompressed bytes of a file, or of standard input for ``-``. Errors raised inside name the file."""
    try:
        with ExitStack() as stack:
            stream: IO[bytes] = sys.stdin.buffer if str(path) == "-" else stack.enter_context(Path(path).open("rb"))
            if str(path) == "-" or not stream.seekable():
                pipe, stream = stream, stack.enter_context(tempfile.TemporaryFile())
                shutil.copyfileobj(pipe, stream)
            if first_bytes(stream).startswith(WORKBOOKS[0]) and zipfile.is_zipfile(stream):
                stream = _unzipped(stream, stack)
            start = first_bytes(stream)
            for module in (module for magic, module in _COMPRESSED.items() if start.startswith(magic)):
                stream = stack.enter_context(module.open(stream))
            yield stream
    except (StlGymError, csv.Error) as error:
        raise StlGymError(f"{path}: {error}") from None
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise StlGymError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from None


def _unzipped(stream: IO[bytes], stack: ExitStack) -> IO[bytes]:
    """The one file in a ZIP archive. A workbook is such an archive too, and stays as it is."""
    try:
        archive = stack.enter_context(zipfile.ZipFile(stream))
        if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
            return stream
        # macOS adds hidden files of its own.
        names = [name for name in archive.namelist() if not (name.endswith("/") or Path(name).name.startswith("."))]
        if len(names) == 1:
            return stack.enter_context(archive.open(names[0]))
    except (RuntimeError, ValueError) as error:  # a password, an unknown compression, or a damaged index
        raise StlGymError(f"This archive cannot be read: {error}. Unpack it.") from None
    raise StlGymError(f"This archive holds {len(names)} files, and a log is one. Unpack it.")


def first_bytes(stream: IO[bytes], count: int = 8) -> bytes:
    stream.seek(0)
    start = stream.read(count)
    stream.seek(0)
    return start


def as_text(stream: IO[bytes]) -> IO[str]:
    """The stream decoded, with ``\\n`` at its line ends and no byte-order mark."""
    sample = first_bytes(stream, _SAMPLE_BYTES)
    if len(sample) == _SAMPLE_BYTES and b"\0" not in sample:
        sample = sample[: sample.rfind(b"\n") + 1] or sample  # a character cut in two would not decode
    encodings = _WIDE if b"\0" in sample.rstrip(b"\0") else _NARROW
    matches = from_bytes(sample, cp_isolation=encodings, threshold=10)
    match = (
        matches.best() if encodings is _WIDE else min(matches, key=lambda x: _NARROW.index(x.encoding), default=None)
    )
    if match is None:
        raise StlGymError("This is not a workbook, Parquet, or text in UTF-8, UTF-16 or Windows-1252.")
    return io.TextIOWrapper(stream, match.encoding.replace("utf_8", "utf_8_sig"), errors="replace")


def _as_shown(cell: Any) -> Any:
    """A cell as the spreadsheet shows it: 3 and not 3.0, which a text would not equal; 25:00:00 and not a day more."""
    if isinstance(cell, timedelta) and cell.days > 0:
        hours, rest = divmod(cell, timedelta(hours=1))
        return f"{hours}{str(rest)[1:]}"
    return int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53 else cell


def sheets(stream: IO[bytes]) -> Iterator[IO[str]]:
    """Each sheet of a workbook as comma-separated text, so that one reader finds headers, units and totals."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(stream)
        for name in book.sheet_names:
            text, sheet = io.StringIO(), book.get_sheet_by_name(name, load_merged_cells=False)
            rows = sheet.to_python(skip_empty_area=False)
            # In a lone column, 2 beside 1.234 would look like thousands.
            csv.writer(text, lineterminator="\n").writerows(map(_as_shown, row) if row[1:] else row for row in rows)
            text.seek(0)
            yield text
    except CalamineError as error:
        raise StlGymError(f"This is not a workbook that can be read: {error}. Unpack it, or save it as CSV.") from None

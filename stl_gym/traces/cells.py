"""The cells of a trace file as numbers. Where a spelling could mean two numbers, nothing is guessed."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime

import numpy as np

from stl_gym.errors import StlGymError
from stl_gym.traces.trace import NO_TIME_HINT, require_finite

Place = Callable[[int], str]

_OTHER_MARK = {".": ",", ",": "."}
# A number with the mark between its thousands, and perhaps the other mark before its decimals.
_GROUPED = {
    mark: re.compile(rf"\s*[-+−]?[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+(?:[{other}]\d*)?\s*")
    for mark, other in _OTHER_MARK.items()
}


def decimal_mark(columns: Mapping[str, Sequence[str]], text: str, delimiter: str, place: Place) -> str:
    """The one decimal mark that fits the columns, which come from the rows in ``text``.

    A file of one column has the delimiter ``""``.
    """

    def first_with(mark: str) -> str:
        found = ((name, step) for name, cells in columns.items() for step, cell in enumerate(cells) if mark in cell)
        name, step = next(found)
        return f"{columns[name][step].strip()!r} in the column {name!r} at {place(step)}"

    marks = [mark for mark in ".," if any(mark in "".join(cells) for cells in columns.values())]
    advice = 'Name the decimal mark with --decimal "." or --decimal ",".'
    if len(marks) == 2:
        for cell in (cell for cells in columns.values() for cell in cells if "." in cell and "," in cell):
            return max(marks, key=cell.rfind)  # as in 1,200.5
        raise StlGymError(f"The numbers hold both commas and points: {first_with(',')}, {first_with('.')}. {advice}")
    mark = marks[0] if marks else "."
    if marks and all(_GROUPED[mark].fullmatch(cell) for cells in columns.values() for cell in cells if mark in cell):
        other = _OTHER_MARK[mark]
        # Semicolons go with decimal commas, and all else with points. But 2.400 beside 950 looks like thousands.
        is_mixed = any(len({mark in cell for cell in cells}) == 2 for cells in columns.values())
        is_unusual = (mark == ",") != (delimiter == ";") or (is_mixed and delimiter != ",")
        if is_unusual or (other != delimiter and re.search(rf"\d[{other}]\d", text)):
            raise StlGymError(f"The mark in {first_with(mark)} may set off decimals or thousands. {advice}")
    return mark


def numbers(name: str, cells: Sequence[str], mark: str, place: Place, advice: str = "") -> np.ndarray:
    other = _OTHER_MARK[mark]
    if other not in "".join(cells):
        with suppress(ValueError):
            return np.fromiter(map(float, cells if mark == "." else (cell.replace(",", ".") for cell in cells)), float)
    values = np.empty(len(cells))
    for step, cell in enumerate(cells):
        bare = cell.replace(other, "" if _GROUPED[other].fullmatch(cell) else "?")
        try:
            values[step] = float(bare.replace(mark, ".").replace("−", "-"))
        except ValueError:
            fault = f"has {cell.strip()[:40]!r}, which is not a number," if cell.strip() else "has an empty cell"
            raise StlGymError(f"The column {name!r} {fault} at {place(step)}. {advice}".strip()) from None
    return values


def is_clock_time(cell: str) -> bool:
    return bool(re.match(r"\s*(\d+:\d\d|\d{4}-\d\d-\d\d)", cell))


@np.errstate(over="ignore")
def seconds(name: str, cells: Sequence[str], place: Place) -> np.ndarray:
    """ISO 8601 dates and times, or durations such as 1:05:00.2, as seconds after the first."""
    values = np.empty(len(cells))
    for step, cell in enumerate(map(str.strip, cells)):
        try:
            if "-" in cell[:5]:
                moment = datetime.fromisoformat(cell)
                values[step] = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
            else:
                parts = reversed(cell.replace(",", ".").split(":", 2))
                values[step] = sum(float(part) * 60**power for power, part in enumerate(parts))
        except ValueError:
            raise StlGymError(
                f"The time column {name!r} has {cell[:40]!r} at {place(step)}, which is not an ISO 8601 time. "
                f"{NO_TIME_HINT}"
            ) from None
    return require_finite(name, values, place) - values[0]

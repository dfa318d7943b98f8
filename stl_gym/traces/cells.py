"""The cells of a log as numbers. Where a spelling could mean two numbers, nothing is guessed."""

import re
from collections.abc import Callable
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stl_gym.errors import StlGymError

Place = Callable[[int], str]

_OTHER_MARK = {".": ",", ",": "."}
# A number with the mark between its thousands, and perhaps the other mark before its decimals.
_GROUPED = {
    mark: rf"^[-+−]?[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+(?:[{other}]\d*)?$" for mark, other in _OTHER_MARK.items()
}
_SPACES = "[ '’\u00a0\u202f\u2009]"  # between thousands
_NUMBER = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan|inf|infinity)$"
_TRUTHS = {"1": "true|wahr|vrai|verdadero|yes|on", "0": "false|falsch|faux|falso|no|off"}
_ADVICE = 'Name the decimal mark with --decimal "." or --decimal ",".'


def holds(cells: pa.Array, character: str) -> bool:
    """Whether any cell holds this character: a search of the bytes, which is far quicker than one of each cell."""
    data = cells.buffers()[2]
    return data is not None and character.encode() in data.to_pybytes()


def first_true(mask: pa.Array) -> int | None:
    found = pc.indices_nonzero(mask)
    return found[0].as_py() if len(found) else None


class DecimalMark:
    """Gathers the evidence for a file's decimal mark, a batch of cells at a time.

    ``delimiter`` is ``""`` for one column, and ``sample`` is the text of the first rows, with all their columns.
    """

    def __init__(self, given: str | None, delimiter: str = ",", sample: str = "") -> None:
        self.known = given  # once a cell leaves no doubt
        self._is_proven = given is not None  # so the other mark sets off thousands
        self._delimiter, self._sample = delimiter, sample
        self._examples: dict[str, str] = {}
        self._marked, self._unmarked = set[str](), set[str]()  # columns

    def observe(self, columns: dict[str, pa.Array], place: Place) -> None:
        plain = None
        for name, cells in columns.items() if not self._is_proven else ():
            marks = [mark for mark in ".," if holds(cells, mark)]
            if len(marks) == 1 and marks[0] == self.known:
                continue
            marked = {mark: pc.match_substring(cells, mark) for mark in marks}
            for mark, mask in marked.items():
                if (step := first_true(mask)) is None:
                    continue
                self._examples.setdefault(mark, f"{cells[step].as_py()!r} in the column {name!r} at {place(step)}")
                self._marked.add(name)
                if not pc.all(pc.match_substring_regex(cells.filter(mask), _GROUPED[mark])).as_py():
                    plain = plain or mark
            if len(marks) == 2 and (step := first_true(pc.and_(*marked.values()))) is not None:
                mark = max(marks, key=cells[step].as_py().rfind)  # as in 1,200.5
                if self.known in (None, mark):
                    self.known, self._is_proven = mark, True
            if not marks or not pc.all(marked[marks[0]]).as_py():
                self._unmarked.add(name)
        self.known = self.known or plain

    def decide(self) -> str:
        """The one mark that fits all the cells."""
        if len(self._examples) == 2 and not self._is_proven:
            examples = f"{self._examples[',']}, {self._examples['.']}"
            raise StlGymError(f"The numbers hold both commas and points: {examples}. {_ADVICE}")
        if self.known or not self._examples:
            return self.known or "."
        ((mark, example),) = self._examples.items()
        other, delimiter = _OTHER_MARK[mark], self._delimiter
        # Semicolons go with decimal commas, and all else with points. But 2.400 beside 950 looks like thousands.
        is_unusual = (mark == ",") != (delimiter == ";") or (self._marked & self._unmarked and delimiter != ",")
        if is_unusual or (other != delimiter and re.search(rf"\d[{other}]\d", self._sample)):
            raise StlGymError(f"The mark in {example} may set off decimals or thousands. {_ADVICE}")
        return mark


def numbers(name: str, cells: pa.Array, mark: str, place: Place, allows_nan: bool) -> np.ndarray:
    """The cells as floats: NaN where they are empty, and 1 and 0 for true and false."""
    values = None
    if not holds(cells, _OTHER_MARK[mark]):
        with suppress(pa.ArrowInvalid):
            values = _cast(cells if mark == "." else pc.replace_substring(cells, ",", "."))
    if values is None:
        distinct = cells.dictionary_encode()  # a Boolean column has two cells to spell out
        spelled = _spelled_plainly(distinct.dictionary, mark)
        is_bad = pc.invert(pc.match_substring_regex(spelled, f"^$|{_NUMBER}"))
        if (step := first_true(is_bad.take(distinct.indices))) is not None:
            cell = cells[step].as_py()[:40]
            raise StlGymError(f"The column {name!r} has {cell!r}, which is not a number, at {place(step)}.")
        values = _cast(spelled).take(distinct.indices)
    if (step := first_true(pc.is_inf(values) if allows_nan else pc.invert(pc.is_finite(values)))) is not None:
        raise StlGymError(f"The column {name!r} has {values[step].as_py()} at {place(step)}. It needs a finite number.")
    return values.to_numpy(zero_copy_only=False)


def _cast(cells: pa.Array) -> pa.Array:
    if not pc.min(lengths := pc.binary_length(cells)).as_py():
        cells = pc.if_else(lengths.cast(pa.bool_()), cells, pa.nulls(len(cells), cells.type))
    return cells.cast(pa.float64())


def _spelled_plainly(cells: pa.Array, mark: str) -> pa.Array:
    other = _OTHER_MARK[mark]
    cells = pc.replace_substring(cells, "−", "-")
    is_spaced = pc.match_substring_regex(cells, rf"^[-+]?[1-9]\d{{0,2}}(?:{_SPACES}\d{{3}})+(?:[{mark}]\d*)?$")
    is_grouped = pc.or_(is_spaced, pc.match_substring_regex(cells, _GROUPED[other]))
    ungrouped = pc.replace_substring_regex(cells, f"{_SPACES}|[{other}]", "")
    cells = pc.replace_substring(pc.if_else(is_grouped, ungrouped, pc.replace_substring(cells, other, "?")), mark, ".")
    for number, words in _TRUTHS.items():
        cells = pc.replace_substring_regex(cells, f"(?i)^({words})$", number)
    return cells

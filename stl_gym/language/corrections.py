"""The formulas that a user has given for sentences. They apply at once, and fine-tuning learns from them."""

from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, Self

from stl_gym.errors import StlGymError
from stl_gym.files import PathLike, exists, locked
from stl_gym.language.text.words import tokenise
from stl_gym.logic.analysis.structure import region_names
from stl_gym.logic.formula import Formula
from stl_gym.logic.syntax.parser import parse
from stl_gym.storage import load_description, reading, save_description

DEFAULT_FILE = "stl-gym-corrections.json"


class Correction(NamedTuple):
    """A sentence, and the formula that the user gave for it."""

    text: str
    formula: Formula
    names: tuple[str, ...]  # of the map, so that fine-tuning knows a place that the formula leaves out


def _key(text: str) -> str:
    """The text normalised, so that case, spacing and the final stop make no difference."""
    words, unclear = tokenise(text)
    return " ".join(words).strip(" .!") + "".join(unclear)


class Corrections:
    """The corrections in the JSON file ``path``, which need not exist yet. Iterating gives (text, formula) pairs."""

    def __init__(self, path: PathLike = DEFAULT_FILE) -> None:
        self.path = Path(path)
        self._entries = self._read()

    @classmethod
    def existing(cls, path: PathLike = DEFAULT_FILE) -> Self:
        """Corrections to apply. Only the default file may be missing, since any other name would be a typo."""
        if Path(path) != Path(DEFAULT_FILE) and not exists(path):
            raise StlGymError(f"There is no file of corrections {path}. Check the name; `stl-gym correct` makes one.")
        return cls(path)

    def _read(self) -> dict[str, Correction]:
        if not exists(self.path):
            return {}
        saved = load_description(self.path, "list of corrections")
        with reading(self.path):
            return {
                _key(each["text"]): Correction(each["text"], parse(each["formula"]), tuple(each["names"]))
                for each in saved["corrections"]
            }

    @property
    def entries(self) -> list[Correction]:
        """All corrections, in the order in which their sentences were first added."""
        return list(self._entries.values())

    def __iter__(self) -> Iterator[tuple[str, Formula]]:
        return ((each.text, each.formula) for each in self.entries)

    def find(self, text: str, names: Collection[str]) -> Formula | None:
        """The formula kept for ``text``, or None if there is none or it uses a region outside ``names``."""
        found = self._entries.get(_key(text))
        return found.formula if found and set(region_names(found.formula)) <= set(names) else None

    def add(self, text: str, formula: Formula, names: Iterable[str] = ()) -> None:
        """Save ``formula`` as the meaning of ``text``, replacing any earlier one. ``names`` are the map's places."""
        if not (key := _key(text)):
            raise StlGymError("The command is empty.")
        with locked(self.path.with_name(f".{self.path.name}.lock")):
            self._entries = self._read() | {
                key: Correction(text, formula, tuple(names))
            }  # another process may have added
            listed = [{**each._asdict(), "formula": str(each.formula)} for each in self.entries]
            save_description(self.path, "list of corrections", {"corrections": listed})

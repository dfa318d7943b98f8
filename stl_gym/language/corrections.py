"""The formulas that a user has given for sentences. They apply at once, and fine-tuning learns from them."""

from collections.abc import Collection, Iterator
from pathlib import Path

from stl_gym.errors import StlGymError
from stl_gym.files import PathLike, exists
from stl_gym.language.grounding import words_of
from stl_gym.logic.analysis import region_names
from stl_gym.logic.formula import Formula
from stl_gym.logic.parser import parse
from stl_gym.storage import load_description, reading, save_description

DEFAULT_FILE = "stl-gym-corrections.json"


def _key(text: str) -> str:
    """Case, spacing and the final stop make no difference."""
    return " ".join(words_of(text)).strip(" .!")


class Corrections:
    """A file of corrections, which need not exist yet."""

    def __init__(self, path: PathLike = DEFAULT_FILE) -> None:
        self.path = Path(path)
        self._entries = self._read()

    def _read(self) -> dict[str, tuple[str, Formula]]:
        if not exists(self.path):
            return {}
        saved = load_description(self.path, "list of corrections")
        with reading(self.path):
            return {_key(each["text"]): (each["text"], parse(each["formula"])) for each in saved["corrections"]}

    def __iter__(self) -> Iterator[tuple[str, Formula]]:
        return iter(self._entries.values())

    def find(self, text: str, names: Collection[str]) -> Formula | None:
        """The sentence's formula, unless it was given for a map with other names."""
        _, formula = self._entries.get(_key(text), ("", None))
        return formula if formula and set(region_names(formula)) <= set(names) else None

    def add(self, text: str, formula: Formula) -> None:
        if not _key(text):
            raise StlGymError("The command is empty.")
        self._entries = self._read() | {_key(text): (text, formula)}  # another process may have added some
        listed = [{"text": text, "formula": str(formula)} for text, formula in self]
        save_description(self.path, "list of corrections", {"corrections": listed})

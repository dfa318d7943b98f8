"""The line in which a formula is typed, and the formulas that it offers."""

from collections.abc import Iterable
from itertools import chain, zip_longest

from stl_gym.rendering.canvas import pygame
from stl_gym.workflows.play.attempts import Task
from stl_gym.world.suite import Suite

_LONGEST = 1000  # characters


def interleave_families(suite: Suite) -> list[str]:
    """The suite's formulas in round-robin order of their families, so that the first few show every kind."""
    families: dict[str, list[str]] = {}
    for family, text in zip(suite.families, suite.texts, strict=True):
        families.setdefault(family, []).append(text)
    return [text for text in chain(*zip_longest(*families.values())) if text]


class Prompt:
    """A line editor. Its ``offers`` are the ``known`` formulas that contain every typed word."""

    def __init__(self, known: Iterable[str]) -> None:
        self._known = list(dict.fromkeys(known))
        self.text, self.cursor = "", 0
        self._write("", "")

    @property
    def task(self) -> Task | None:
        """The offer that is marked, or else what is typed."""
        if self.marked is not None:
            return list(self.offers.values())[self.marked]
        return Task(self.text.strip()) if self.text.strip() else None

    def offer(self, offers: dict[str, Task]) -> None:
        """Replace the suggestions, keyed by their text. None is marked, so Enter alone never confirms a reading."""
        self.offers = offers
        self.marked: int | None = None

    def type(self, text: str) -> None:
        """Insert ``text`` at the cursor, unless the line would get too long."""
        if len(self.text) + len(text) <= _LONGEST:
            self._write(self.text[: self.cursor] + text, self.text[self.cursor :])

    def press(self, key: int, control: bool) -> None:
        """Apply an editing ``key``, which is a pygame key code. ``control`` says whether Ctrl is held."""
        before, after = self.text[: self.cursor], self.text[self.cursor :]
        places = {pygame.K_LEFT: self.cursor - 1, pygame.K_RIGHT: self.cursor + 1}
        places |= {pygame.K_HOME: 0, pygame.K_END: len(self.text)}
        if key in places:
            self.cursor = min(max(places[key], 0), len(self.text))
        elif key == pygame.K_BACKSPACE:
            self._write("" if control else before[:-1], after)
        elif key == pygame.K_DELETE:
            self._write(before, "" if control else after[1:])
        elif key in (pygame.K_UP, pygame.K_DOWN):
            self.move_mark(1 if key == pygame.K_DOWN else -1)
        elif key == pygame.K_TAB and self.offers:
            task = list(self.offers.values())[self.marked or 0]
            self._write(task.text if task.meaning is None else str(task.meaning), "")

    def move_mark(self, rows: int) -> None:
        """Move the selection down by ``rows``. Above the first suggestion, nothing is selected."""
        row = min((-1 if self.marked is None else self.marked) + rows, len(self.offers) - 1)
        self.marked = row if row >= 0 else None

    def _write(self, before: str, after: str) -> None:
        self.text, self.cursor = before + after, len(before)
        words = self.text.split()
        self.offer({text: Task(text) for text in self._known if all(word in text for word in words)})

"""Seeded sentences with their meanings, drawn from the grammars in ``wording/``.

A grammar file has sections ``[name]`` of lines ``weight* English => shorthand``. The weight and the shorthand are
optional. ``{a|b}`` is a choice, and ``<name>`` draws from a section. A ``<name>`` or ``<name2>`` that is on both sides
is drawn once. ``<name p1 p2>`` passes those two draws to the section, as ``<x>`` and ``<y>``.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from stl_gym.errors import StlGymError
from stl_gym.files import read_text
from stl_gym.language.patterns.clauses import Command
from stl_gym.language.patterns.shorthand import REFUSALS, Pair, read_shorthand
from stl_gym.language.text.grounding import Lifted, Places
from stl_gym.seeds import stream

Item = TypeVar("Item")

REGIONS = Places(f"p{number}" for number in range(1, 17))

_SLOT = re.compile(r"<([^<>]+)>")
_CHOICE = re.compile(r"\{([^{}]*)\}")


class Example(NamedTuple):
    """A generated sentence, with its lifted form and its meaning."""

    text: str
    sentence: Lifted
    shorthand: tuple[str, ...]
    command: Command | None  # None if the text is to be refused

    @property
    def pair(self) -> Pair:
        """The source and the target for training."""
        return self.sentence.text, " ".join(self.shorthand)


class Grammar:
    """A weighted synchronous grammar of English and shorthand, joined from the named ``files`` in ``wording/``."""

    def __init__(self, *files: str) -> None:
        self._sections: dict[str, list[tuple[str, str]]] = defaultdict(list)
        for file in files:
            for line in map(str.strip, read_text(Path(__file__).parents[1] / "wording" / f"{file}.txt").splitlines()):
                if line.startswith("["):
                    section = self._sections[line.strip("[]")]
                elif line and not line.startswith("#"):
                    weight, _, production = line.rpartition("* ")
                    english, _, meaning = production.partition(" => ")
                    section += [(english, meaning)] * int(weight or 1)

    def examples(self, section: str, seed: int, *keys: int) -> Iterator[Example]:
        """An endless stream of distinct sentences from ``section``. ``seed`` and ``keys`` choose the stream."""
        generator, seen = stream(seed, "language", *keys), set()
        while True:
            text, meaning = _Draw(self._sections, generator).expand(section)
            text = re.sub(r" (?=[,.;:?])", "", " ".join(text.split()))
            try:
                example = _example(text, meaning.split())
            except (StlGymError, KeyError):  # too many places, an empty set, or a number that reads two ways
                continue
            if text not in seen:
                seen.add(text)
                yield example


def _example(text: str, meaning: Sequence[str]) -> Example:
    sentence = REGIONS.lift(text)
    if refusal := next((word for word in meaning if word in REFUSALS), None):
        return Example(text, sentence, (refusal,), None)
    placeholders = {str(value): word for word, value in (sentence.places | sentence.numbers).items()}
    shorthand = tuple(placeholders[word] if word in REGIONS.names else placeholders.get(word, word) for word in meaning)
    command = read_shorthand(shorthand, sentence, REGIONS)
    command.formula  # noqa: B018 (raises if there is none)
    return Example(text, sentence, shorthand, command)


class _Draw:
    """One sentence's random choices."""

    def __init__(self, sections: dict[str, list[tuple[str, str]]], generator: np.random.Generator) -> None:
        self._sections, self._generator = sections, generator
        self._unused, self._low = (generator.permutation(len(REGIONS.names)) + 1).tolist(), 0

    def _pick(self, choices: Sequence[Item]) -> Item:
        return choices[int(self._generator.integers(len(choices)))]

    def expand(self, name: str, passed: Sequence[Pair] = ()) -> Pair:
        if name not in self._sections:
            return self._number(name)
        english, meaning = self._pick(self._sections[name])
        while _CHOICE.search(english):
            english = _CHOICE.sub(lambda match: self._pick(match[1].split("|")), english)
        drawn = dict(zip("xy", passed, strict=False))

        def draw(slot: str) -> Pair:
            key, *arguments = slot.split()
            if key in drawn:
                return drawn[key]
            result = self.expand(key.rstrip("0123456789"), [draw(argument) for argument in arguments])
            if key[-1].isdigit() or f"<{key}>" in meaning:
                drawn[key] = result
            return result

        return _SLOT.sub(lambda slot: draw(slot[1])[0], english), _SLOT.sub(lambda slot: draw(slot[1])[1], meaning)

    def _number(self, kind: str) -> Pair:
        """``id`` is a region's number, used once. ``hi`` is above the last ``lo``."""
        if kind == "id":
            if not self._unused:
                return "0", "p0"  # refused as unknown
            number = self._unused.pop()
            return str(number), f"p{number}"
        first, last = {"n": (2, 16), "k": (2, 7), "lo": (1, 12), "hi": (self._low + 1, self._low + 9)}[kind]
        number = int(self._generator.integers(first, last + 1))
        self._low = number if kind == "lo" else self._low
        return str(number), str(number)

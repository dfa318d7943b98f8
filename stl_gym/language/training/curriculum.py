"""The translator's training data: synthetic and labelled commands, with data augmentation."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any

import numpy as np

from stl_gym.language.model.network import Network
from stl_gym.language.patterns.shorthand import Pair
from stl_gym.language.training.fitting import Fitting, fit
from stl_gym.language.training.synthesis import Example, Grammar
from stl_gym.progress import Progress, silent
from stl_gym.seeds import stream

WORDING = ("rules", "driver", "everyday", "routes", "duties", "errands", "driving")

_MOST_ALIKE = 4  # commands that differ only in their places


# Each group's phrases mean the same before a place.
_BEFORE_A_PLACE = (
    ("visit", "go to", "reach", "move to", "get to", "head to", "travel to", "walk to", "enter", "arrive at"),
    ("visiting", "going to", "reaching", "moving to", "getting to", "heading to", "entering", "arriving at"),
    ("avoid", "stay away from", "keep out of", "keep away from", "stay out of", "steer clear of"),
    ("avoiding", "staying away from", "keeping out of", "staying out of"),
)
_ANYWHERE = (
    ("you must", "you have to", "you need to", "you should"),
    ("you cannot", "you can't", "you must not", "you may not", "you are not allowed to"),
    ("do not", "don't"),
    ("make sure", "be sure"),
    ("until", "till"),
)
_GROUP_OF = {phrase: group for group in (*_BEFORE_A_PLACE, *_ANYWHERE) for phrase in group}
_UNPUNCTUATED, _SWAPPED, _MISTYPED = 0.4, 0.4, 0.08  # probabilities: for a sentence, a phrase, a sentence


def _any_of(groups: tuple[tuple[str, ...], ...]) -> str:
    return "|".join(sorted((phrase for group in groups for phrase in group), key=lambda phrase: -len(phrase)))


_PHRASE = re.compile(
    rf"\b(?:{_any_of(_BEFORE_A_PLACE)})(?= [A-Z]\b)"
    rf"|\b(?:{_any_of(_ANYWHERE)})(?= (?!(?:not|never|have|need)\b))"
)


def synthetic_pairs(count: int, seed: int, stage: int, keep: Callable[[Example], bool] | None = None) -> list[Pair]:
    """``count`` lifted commands that pass ``keep``, with their shorthand. ``seed`` and ``stage`` fix the draw."""
    seen: Counter[str] = Counter()

    def is_still_wanted(example: Example) -> bool:
        seen[example.sentence.text] += 1
        return seen[example.sentence.text] <= _MOST_ALIKE

    examples = filter(keep, filter(is_still_wanted, Grammar(*WORDING).examples("command", seed, 2, stage)))
    return [example.pair for example in islice(examples, count)]


def train_stage(
    network: Network,
    labelled: Sequence[Pair],
    synthetic: int,
    fitting: Fitting,
    seed: int = 0,
    progress: Progress = silent,
    **selection: Any,
) -> list[float]:
    """Train ``network`` in place on the ``labelled`` pairs and ``synthetic`` new ones, all augmented.

    ``fitting`` holds the settings, and ``selection`` goes to `synthetic_pairs`. Returns each update's loss.
    """
    stage = len(network.history)
    pairs = [*labelled, *synthetic_pairs(synthetic, seed, stage, **selection)]
    generator = stream(seed, "language", 4, stage)
    return fit(network, [(augment(source, generator), target) for source, target in pairs], fitting, seed, progress)


def unpunctuated(text: str) -> str:
    """The text as speech recognition, or a hasty typist, would give it."""
    return re.sub(r"[,.;:?]", "", text)


def augment(text: str, generator: np.random.Generator) -> str:
    """``text`` with random changes that keep its meaning: synonyms, dropped punctuation and typos."""

    def swapped(match: re.Match[str]) -> str:
        return str(generator.choice(_GROUP_OF[match[0]])) if generator.random() < _SWAPPED else match[0]

    text = _PHRASE.sub(swapped, text)
    text = unpunctuated(text) if generator.random() < _UNPUNCTUATED else text
    return _mistyped(text, generator) if generator.random() < _MISTYPED else text


def _mistyped(text: str, generator: np.random.Generator) -> str:
    """A letter inside a long word is dropped, doubled, or swapped with the next."""
    inside = [at for word in re.finditer(r"[a-z]{5,}", text) for at in range(word.start() + 1, word.end() - 1)]
    if not inside:
        return text
    at = int(generator.choice(inside))
    letter, following = text[at], text[at + 1]
    return text[:at] + str(generator.choice([following, letter * 2 + following, following + letter])) + text[at + 2 :]

"""Changes to a sentence that keep its meaning, so that no two showings of it are alike."""

import re

import numpy as np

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
_UNPUNCTUATED, _SWAPPED, _MISTYPED = 0.4, 0.4, 0.08  # of sentences, of phrases, of sentences


def _any_of(groups: tuple[tuple[str, ...], ...]) -> str:
    return "|".join(sorted((phrase for group in groups for phrase in group), key=lambda phrase: -len(phrase)))


_PHRASE = re.compile(
    rf"\b(?:{_any_of(_BEFORE_A_PLACE)})(?= [A-Z]\b)"
    rf"|\b(?:{_any_of(_ANYWHERE)})(?= (?!(?:not|never|have|need)\b))"
)


def unpunctuated(text: str) -> str:
    """The text as speech recognition, or a hasty typist, would give it."""
    return re.sub(r"[,.;:?]", "", text)


def varied(text: str, generator: np.random.Generator) -> str:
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

"""Lifting: replacing a sentence's places and numbers by placeholders, so that one model serves every map."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from stl_gym.errors import StlGymError, nearest_hint
from stl_gym.language.text.words import ORDINALS, tokenise

LETTERS = tuple("ABCDEFGHJKLM")
SMALL_NUMBERS = tuple(map(str, range(1, 11)))  # these are kept as they are
NUMBER_SLOTS = ("20", "30", "40", "50", "60", "70")  # placeholders for the other numbers, in order of mention
MAX_WORDS = 150

_NOUNS = ("region", "reg", "area", "zone", "room", "location", "place", "landmark", "waypoint", "space", "section")
# What follows a number that counts something.
_MEASURE = re.compile(
    r"or (more|fewer|less)\b|((or|to) \d+ )?((more|separate|different|distinct|further|extra|consecutive|single) )*"
    r"((time)?steps?|times?|moves?|ticks?|seconds?|visits?|occasions?|meters?|metres?|minutes?)\b"
)
_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_WINDOW_SO_FAR = re.compile(r"(between steps? \d+ and|steps? \d+ to)$")
# Where a place is called "a", these tell the article from it.
_ARTICLE = re.compile(
    r"a (total|max(imum)?|min(imum)?|single|row|loop|cycle|time|few|couple|lot|limit|route|path|way|sequence"
    r"|finite|number|strict|specific|particular|later|certain|(visit|trip|stop|journey|return) (to|at|of))\b"
)
# Where a place is called "park" or "exit", it is a verb in these settings, if a place follows.
_VERB = re.compile(
    r"(and|then|please|must|[,.;])? (park|exit|stop|start|finish|end|rest|wait|dock|land) (in|at|the) (the )?"
)
_LINK = re.compile(r"\W|and|n?or|then|but|before|after|until|till|while|without|via|through|within|by|between|first|")
# After "the blue", any other word may be a noun that makes it another place than blue_room.
_NO_NOUN = re.compile(
    rf"{_LINK.pattern}|\d+|\w+(ing|ly|\w\wed)|when|with|to|into|thru|in|at|on|for|from|last|next|again|once|every|unless"
    r"|except|is|are|must|if|as|so|too|please|not|never|avoid|visit|go|stay|keep|one|square|spot|part|rooms|areas"
)

Words = tuple[str, ...]


class Lifted(NamedTuple):
    """A sentence with placeholders, as the model reads it, and what each placeholder stands for."""

    text: str
    places: dict[str, str]  # from a letter to a name
    numbers: dict[str, int]  # from each number of the text to its value
    doubt: str | None = None  # a warning that lifting may have lost or misread something


def _key(words: Iterable[str]) -> Words:
    """Apostrophes and accents make no difference."""
    return tuple(
        "1" if word == "one" else re.sub("['\u0300-\u036f]", "", unicodedata.normalize("NFD", word)) for word in words
    )


def _is_measure(words: Sequence[str], position: int) -> bool:
    return bool(_MEASURE.match(" ".join(words[position + 1 : position + 6])))


def _is_number(word: str) -> bool:
    return word[:1].isdigit()


class Places:
    """The ``names`` of a map's regions, and the aliases by which a sentence may refer to each."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = list(dict.fromkeys(names))
        exact: dict[Words, set[str]] = defaultdict(set)
        loose: dict[Words, set[str]] = defaultdict(set)
        for name in self.names:
            if not isinstance(name, str) or not (words := tokenise(name)[0]):
                raise StlGymError(f"A place's name needs a letter or a digit, unlike {name!r}.")
            exact[_key(words)].add(name)
            for alias in _aliases(_key(tokenise(_CAMEL_CASE.sub(" ", name))[0])):
                loose[alias].add(name)
        self._exact, self._named = exact, {**loose, **exact}
        self._longest = max(map(len, self._named), default=0)
        self._numbered = {key[0] for key in self._named if len(key) == 2 and _is_number(key[1])} | {"region"}

    @cached_property
    def numbers(self) -> dict[str, int]:
        """The number of each name that ends in one, such as ``r2``. A part, such as ``r2_3``, has none."""
        found = ((name, re.fullmatch(r"\D*(\d{1,9})", name)) for name in self.names)
        return {name: int(match[1]) for name, match in found if match}

    def lift(self, text: str) -> Lifted:
        """Replace the places in ``text`` by letters, and its numbers above 10 by `NUMBER_SLOTS`.

        "go to r2 within 25 steps" becomes "go to A within 20 steps". Raises if the text is empty or too long, or if
        a name is ambiguous or a numbered region unknown.
        """
        if not isinstance(text, str):
            raise StlGymError(f"A command must be text, not {type(text).__name__}.")
        words, unclear = tokenise(text[: 50 * MAX_WORDS + 1])
        if not any(word[0].isalnum() for word in words):
            raise StlGymError('The command is empty. Say where to go, as in "go to r2 and avoid r3".')
        if len(words) > MAX_WORDS or len(text) > 50 * MAX_WORDS:
            raise StlGymError(f"The command is longer than {MAX_WORDS} words, which is the limit.")
        doubts = [f"It is not clear what {part!r} means." for part in unclear] + self._parts_in(words)
        words, letters, numbers = self._with_nouns_repeated(words), dict[str, str](), dict[int, str]()
        lifted, position = list[str](), 0
        while position < len(words):
            name, length = self._match(words, position)
            word = words[position]
            if name is not None:
                doubts += self._other_place(name, words, position, length)
                while lifted and lifted[-1] in ("the", *_NOUNS):
                    lifted.pop()
                word = _placeholder(letters, name, LETTERS, "places")
                length += words[position + length : position + length + 1] in [[noun] for noun in _NOUNS] and (
                    self._match(words, position + length)[0] is None
                )
            elif _is_number(word):
                if not word.isdecimal() or len(word) > 9:
                    raise StlGymError(f"{word.replace('_', '.')[:20]} is no whole number of steps, and no known place.")
                word = (
                    word if word in SMALL_NUMBERS else _placeholder(numbers, int(word), NUMBER_SLOTS, "large numbers")
                )
            lifted.append(word)
            position += length
        values = {word: int(word) for word in lifted if word in SMALL_NUMBERS}
        values |= {word: value for value, word in numbers.items()}
        sentence = re.sub(r" ([,.;:?!])", r"\1", " ".join(lifted).replace("!", ".")).strip(". ")
        return Lifted(sentence, {letter: name for name, letter in letters.items()}, values, next(iter(doubts), None))

    def _parts_in(self, words: Sequence[str]) -> list[str]:
        """Doubts about what reads as two places, but may be a part: r2_3 for "r2 3"."""
        return [
            f"The command may mean {min(names)}. If it does, write that name."
            for position, (noun, whole, part) in enumerate(zip(words, words[1:], words[2:], strict=False), 2)
            if not _is_measure(words, position) and (names := self._named.get((noun, f"{whole}_{part}")))
        ]

    def _other_place(self, name: str, words: Sequence[str], position: int, length: int) -> list[str]:
        """A doubt about a shortened name with another noun, such as "the blue box" for blue_room."""
        before, *said, after = ["", *words, ""][position : position + length + 2]
        *first, last = tokenise(name)[0]
        is_short = last in _NOUNS and said == first
        if is_short and before == "the" and after not in _NOUNS and not _NO_NOUN.fullmatch(after):
            return [f"{' '.join([*said, after])!r} may be another place than {name}."]
        return []

    def _with_nouns_repeated(self, words: Sequence[str]) -> list[str]:
        """Turn "regions 1, 2 and 3" into "region 1, region 2 and region 3". A range stays as it is."""
        result, noun = list[str](), None
        for position, word in enumerate(words):
            before, (after, later) = result[-1] if result else "", [*words[position + 1 :], "", ""][:2]
            is_range = before not in self._numbered and after in ("to", "through") and _is_number(later)
            if not _is_number(_key([word])[0]):
                noun = noun if word in (",", "and", "or", "then") else None
            elif before.removesuffix("s") in self._numbered and not _is_measure(words, position):
                if is_range:
                    result[-1] = "regions"
                elif before in self._numbered or not _is_bound(after, later):
                    noun = result[-1] = before if before in self._numbered else before[:-1]
            elif noun and not _is_measure(words, position) and word != "one":
                result.append(noun)
            result.append(word)
        return result

    def _match(self, words: Sequence[str], position: int) -> tuple[str | None, int]:
        """The name that starts here, if any, and how many words to pass."""
        ahead = _key(words[position : position + self._longest])
        for length in range(len(ahead), 0, -1):
            names = sorted(self._named.get(ahead[:length], ()))
            if len(names) > 1 and (length > 1 or ahead[:1] in self._exact):
                raise StlGymError(
                    f"{' '.join(ahead[:length])!r} could be {' or '.join(names)}. Give the full name, or rename one."
                )
            if len(names) == 1 and (
                length > 1 or not (_is_no_name(words, position) or self._is_common_word(words, position))
            ):
                return names[0], length
        noun, number = [*words[position : position + 2], ""][:2]
        if noun in self._numbered and _is_number(number) and not _is_measure(words, position + 1):
            said = f"{noun}{' ' * (len(noun) > 1)}{number}"
            raise StlGymError(f"Unknown place {said!r}. {nearest_hint(said, self.names)}")
        return None, 1

    def _is_common_word(self, words: Sequence[str], position: int) -> bool:
        """Whether this is a verb, though a place has its name; or is only what is left of room_a or waiting_room."""
        before, word, after = ["", *words, ""][position : position + 3]
        if (word,) not in self._exact and (word == "a" or word.endswith("ing")):
            is_named = word != "a" and after in _NOUNS
            return not is_named and (before in ("keep", "continue") or not _LINK.fullmatch(after))
        setting = _VERB.match(" ".join(["", *words][position : position + 5]))
        return bool(setting and self._match(words, position + 2 + bool(setting[4]))[0])


def _is_no_name(words: Sequence[str], position: int) -> bool:
    """Whether a word that is also a name, such as "a" or "2", serves here as an article or a number."""
    before, word = ["", *words][position : position + 2]
    if _is_number(_key([word])[0]):
        is_window_end = bool(_WINDOW_SO_FAR.search(" ".join(words[:position])))
        return _is_measure(words, position) or before in ("step", "steps") or is_window_end
    return bool(_ARTICLE.match(" ".join(words[position : position + 3])))


def _is_bound(after: str, later: str) -> bool:
    """Whether the words after "regions 3" make a bound of it."""
    return after in ("and", "or") and later in ("up", "above", "higher", "below", "lower", "under", "over")


def _aliases(words: Words) -> list[Words]:
    """Other ways to say a name: "region 2" for r2, "red" for red_room, "floor 1" for first_floor."""
    aliases = [words, ("".join(words),)] if not any(map(_is_number, words)) else [words]
    core = tuple(word for word in words if word not in ("the", *_NOUNS))
    if core and not _is_number(core[0]) and core[0] not in ORDINALS:
        aliases.append(core)
    if len(words[-1]) > 3 and words[-1].isalpha():
        aliases.append((*words[:-1], f"{words[-1]}s"))
    if len(words) == 2 and words[0] in ORDINALS:
        aliases.append((words[1], str(ORDINALS.index(words[0]) + 1)))
    if len(words) == 2 and _is_number(words[1]):
        nouns = _NOUNS if len(words[0]) == 1 or words[0] in ("reg", "region") else words[:1]
        aliases += [(noun, words[1]) for noun in nouns]
        if words[1] in SMALL_NUMBERS and len(words[0]) > 1:
            aliases.append((ORDINALS[int(words[1]) - 1], words[0]))
    return aliases


def _placeholder(given: dict[Any, str], value: object, stock: Sequence[str], kind: str) -> str:
    if value not in given:
        if len(given) == len(stock):
            raise StlGymError(f"A command can name {len(stock)} {kind} at most. Write a formula for more.")
        given[value] = stock[len(given)]
    return given[value]

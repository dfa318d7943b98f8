"""Finding the places and numbers in a sentence, and putting placeholders in their stead."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from stl_gym.errors import StlGymError, nearest_hint

LETTERS = tuple("ABCDEFGHJKLM")
SMALL_NUMBERS = tuple(map(str, range(1, 11)))  # these stand for themselves
STAND_INS = ("20", "30", "40", "50", "60", "70")  # for the other numbers, in order of mention
MAX_WORDS = 150

_UNITS = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
seventeen eighteen nineteen""".split()  # noqa: SIM905
_TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
_ORDINALS = ["first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth"]
_ORDINAL_OF = {f"{n}{ {1: 'st', 2: 'nd', 3: 'rd'}.get(n, 'th') }": word for n, word in enumerate(_ORDINALS, 1)}
_NOUNS = ("region", "reg", "area", "zone", "room", "location", "place", "landmark", "waypoint", "space", "section")
_MEASURES = re.compile(r"(time)?steps?|times?|moves?|ticks?|seconds?|visits?|more|separate|different")
# Where a place is called "a", these tell the article from it.
_ARTICLE = re.compile(
    r"a (total|max(imum)?|min(imum)?|single|row|loop|cycle|time|few|couple|lot|limit|route|path|way|sequence"
    r"|finite|number|strict|specific|particular|later|certain|(visit|trip|stop|journey|return) (to|at|of))\b"
)
# Where a place is called "park" or "exit", these tell the verb from it.
_VERB = re.compile(
    r"(and|then|please|must|[,.;])? (park|exit|stop|start|finish|end|rest|wait|dock|land) (in|at|the) "
    r"(?!\d|(any|that|this|some|least|most|step|time|order|under)\b)"
)
_TOKEN = re.compile(r"\d+(?:st|nd|rd|th)\b|\d+(?:[_.]\d+)*|[^\W\d_]+(?:'[^\W\d_]+)?|[,.;:?!<>=%&]")

Words = tuple[str, ...]


class Lifted(NamedTuple):
    """A sentence as the model reads it."""

    text: str
    places: dict[str, str]  # from a letter to a name
    numbers: dict[str, int]  # from each number of the text to its value


def words_of(text: str) -> list[str]:
    """Lower-case words and punctuation, with numbers in digits. ``r2_3`` and ``Reg(2,3)`` end in the word ``2_3``."""
    text = unicodedata.normalize("NFKC", text).casefold().replace("’", "'")
    text = re.sub(r"\b(st|mt|dr)\.", r"\1 ", text)
    text = re.sub(r"\b(r|reg|region) ?\(\s*(\d+)\s*,\s*(\d+)\s*\)", r"\1 \2_\3", text)
    text = re.sub(r"(?<=\d)\s*[-–]\s*(?=\d)", " to ", text)
    text = re.sub(r"(?<=\s)[-−](?=\d)", "minus ", text)
    text = re.sub(r"\s*(->|→)\s*", " then ", text).replace("&", " and ").replace("/", " or ")
    text = re.sub(r"(?<!\w)[!~](?=[^\W\d]|\()|¬", " not ", text)
    text = re.sub(r"\btwice\b", "2 times", re.sub(r"\bthrice\b", "3 times", text))

    def compound(match: re.Match[str]) -> str:
        return str(20 + 10 * _TENS.index(match[1]) + _UNITS.index(match[2] or "zero"))

    text = re.sub(rf"\b({'|'.join(_TENS)})(?:[- ]({'|'.join(_UNITS[1:10])}))?\b", compound, text)
    words = []
    for word in _TOKEN.findall(text):
        if word in _UNITS and word != "one":  # which is as often a pronoun
            words.append(str(_UNITS.index(word)))
        elif word not in _ORDINAL_OF and re.fullmatch(r"\d+(st|nd|rd|th)", word):
            words += [word[:-2], "th"]
        else:
            words.append(_ORDINAL_OF.get(word, word.replace(".", "_") if word[0].isdigit() else word))
    return words


def _key(words: Iterable[str]) -> Words:
    return tuple("1" if word == "one" else word.replace("'", "") for word in words)


def _is_number(word: str) -> bool:
    return word[:1].isdigit()


class Places:
    """The names of a map, and the ways to say each."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = list(dict.fromkeys(names))
        exact: dict[Words, set[str]] = defaultdict(set)
        loose: dict[Words, set[str]] = defaultdict(set)
        for name in self.names:
            if not isinstance(name, str) or not words_of(name):
                raise StlGymError(f"A place's name needs a letter or a digit, unlike {name!r}.")
            exact[_key(words_of(name))].add(name)
            for alias in _aliases(_key(words_of(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)))):
                loose[alias].add(name)
        self._named = {**loose, **exact}
        self._longest = max(map(len, self._named), default=0)
        self._numbered = {key[0] for key in self._named if len(key) == 2 and _is_number(key[1])} | {"region"}

    @cached_property
    def numbers(self) -> dict[str, int]:
        """The number of each name that ends in one, such as ``r2``. A part, such as ``r2_3``, has none."""
        found = ((name, re.fullmatch(r"\D*(\d{1,9})", name)) for name in self.names)
        return {name: int(match[1]) for name, match in found if match}

    def lift(self, text: str) -> Lifted:
        if not isinstance(text, str):
            raise StlGymError(f"A command must be text, not {type(text).__name__}.")
        words = words_of(text[: 50 * MAX_WORDS + 1])
        if not any(word[0].isalnum() for word in words):
            raise StlGymError('The command is empty. Say where to go, as in "go to r2 and avoid r3".')
        if len(words) > MAX_WORDS or len(text) > 50 * MAX_WORDS:
            raise StlGymError(f"The command is longer than {MAX_WORDS} words, which is the limit.")
        words, letters, numbers = self._with_nouns_repeated(words), dict[str, str](), dict[int, str]()
        lifted, position = list[str](), 0
        while position < len(words):
            name, length = self._match(words, position)
            word = words[position]
            if name is not None:
                while lifted and lifted[-1] in ("the", *_NOUNS):
                    lifted.pop()
                word = _placeholder(letters, name, LETTERS, "places")
                length += words[position + length : position + length + 1] in [[noun] for noun in _NOUNS] and (
                    self._match(words, position + length)[0] is None
                )
            elif _is_number(word):
                if not word.isdecimal() or len(word) > 9:
                    raise StlGymError(f"{word.replace('_', '.')[:20]} is no whole number of steps, and no known place.")
                word = word if word in SMALL_NUMBERS else _placeholder(numbers, int(word), STAND_INS, "large numbers")
            lifted.append(word)
            position += length
        values = {word: int(word) for word in lifted if word in SMALL_NUMBERS}
        values |= {word: value for value, word in numbers.items()}
        sentence = re.sub(r" ([,.;:?!])", r"\1", " ".join(lifted).replace("!", ".")).strip(". ")
        return Lifted(sentence, {letter: name for name, letter in letters.items()}, values)

    def part_in(self, text: str) -> str | None:
        """A part that the text may mean, though it reads as two places: r2_3 for "r2 3"."""
        words = [*words_of(text), ""]
        for noun, whole, part, after in zip(words, words[1:], words[2:], words[3:], strict=False):
            if not _MEASURES.fullmatch(after) and (names := self._named.get((noun, f"{whole}_{part}"))):
                return min(names)
        return None

    def _with_nouns_repeated(self, words: Sequence[str]) -> list[str]:
        """Turn "regions 1, 2 and 3" into "region 1, region 2 and region 3". A range stays as it is."""
        result, noun = list[str](), None
        for position, word in enumerate(words):
            before, (after, later) = result[-1] if result else "", [*words[position + 1 :], "", ""][:2]
            is_range = before not in self._numbered and after in ("to", "through") and _is_number(later)
            if not _is_number(_key([word])[0]):
                noun = noun if word in (",", "and", "or", "then") else None
            elif before.removesuffix("s") in self._numbered and not _MEASURES.fullmatch(after):
                if is_range:
                    result[-1] = "regions"
                elif before in self._numbered or not _is_bound(after, later):
                    noun = result[-1] = before if before in self._numbered else before[:-1]
            elif noun and not _MEASURES.fullmatch(after) and word != "one":
                result.append(noun)
            result.append(word)
        return result

    def _match(self, words: Sequence[str], position: int) -> tuple[str | None, int]:
        """The name that starts here, if any, and how many words to pass."""
        ahead = _key(words[position : position + self._longest])
        for length in range(len(ahead), 0, -1):
            names = sorted(self._named.get(ahead[:length], ()))
            if len(names) > 1 and length > 1:
                raise StlGymError(f"{' '.join(ahead[:length])!r} could be {' or '.join(names)}. Give the full name.")
            if len(names) == 1 and not (length == 1 and _is_no_name(words, position)):
                return names[0], length
        noun, number, after = [*words[position : position + 3], "", ""][:3]
        if noun in self._numbered and _is_number(number) and not _MEASURES.fullmatch(after):
            said = f"{noun}{' ' * (len(noun) > 1)}{number}"
            raise StlGymError(f"Unknown place {said!r}. {nearest_hint(said, self.names)}")
        return None, 1


def _is_no_name(words: Sequence[str], position: int) -> bool:
    """Whether a word that is also a name, such as "a", "2" or "park", serves here as an article, a number or a verb."""
    before, word, after = ["", *words, ""][position : position + 3]
    if _is_number(_key([word])[0]):
        return any(_MEASURES.fullmatch(each) for each in (after, before if before.startswith("step") else ""))
    ahead = " ".join(words[position : position + 3])
    return bool(_ARTICLE.match(ahead) or _VERB.match(f"{before} {ahead}"))


def _is_bound(after: str, later: str) -> bool:
    """Whether the words after "regions 3" make a bound of it."""
    return after in ("and", "or") and later in ("up", "above", "higher", "below", "lower", "under", "over")


def _aliases(words: Words) -> list[Words]:
    """Other ways to say a name: "region 2" for r2, "red" for red_room, "floor 1" for first_floor."""
    aliases = [words, ("".join(words),)] if not any(map(_is_number, words)) else [words]
    core = tuple(word for word in words if word not in ("the", *_NOUNS))
    if core and not _is_number(core[0]) and core[0] not in _ORDINALS:
        aliases.append(core)
    if len(words) == 2 and words[0] in _ORDINALS:
        aliases.append((words[1], str(_ORDINALS.index(words[0]) + 1)))
    if len(words) == 2 and _is_number(words[1]):
        nouns = _NOUNS if len(words[0]) == 1 or words[0] in ("reg", "region") else words[:1]
        aliases += [(noun, words[1]) for noun in nouns]
        if words[1] in SMALL_NUMBERS and len(words[0]) > 1:
            aliases.append((_ORDINALS[int(words[1]) - 1], words[0]))
    return aliases


def _placeholder(given: dict[Any, str], value: object, stock: Sequence[str], kind: str) -> str:
    if value not in given:
        if len(given) == len(stock):
            raise StlGymError(f"A command can name {len(stock)} {kind} at most. Write a formula for more.")
        given[value] = stock[len(given)]
    return given[value]

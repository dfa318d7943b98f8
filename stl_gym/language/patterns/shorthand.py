"""The small language that the translator writes, such as ``visit A then B within 10 and avoid C``.

A word stands for a whole pattern of LTL, and code works out counts and sets. So targets are short, and the model
never has to balance brackets or do sums.
"""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from math import isqrt
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedInput, v_args
from lark.exceptions import VisitError

from stl_gym.errors import StlGymError
from stl_gym.language.patterns.clauses import Clause, Command, Stop, Time, any_of, ordered
from stl_gym.language.text.grounding import LETTERS, NUMBER_SLOTS, SMALL_NUMBERS, Lifted, Places
from stl_gym.logic.formula import Formula, Region

Pair = tuple[str, str]  # what the model reads, and what it should write

LONGEST = 60  # words of shorthand
REFUSALS = ("none", "unknown")  # no command that can be followed; a place that is not on the map

_GRAMMAR = r"""
start: choice ("and" choice)*
choice: clause ("else" clause)*
?clause: duty | "if" places duty -> reaction
!duty: "visit" stop ("then" stop)*                 -> route
     | "order" group ("then" group)+ ["once"]      -> order
     | ("avoid" | "stay") places [time | until]    -> simple
     | "leave" places [time]                       -> simple
     | "patrol" places [period]                    -> simple
     | "next" places ["only"]                      -> next
     | "count" places ("most" | "least" | "exactly" | "under" | "over") NUMBER -> count
stop: places [time] [dwell]
group: places -> stop
!time: ("within" | "by" | "before" | "at" | "after") NUMBER | "between" NUMBER NUMBER
!period: "within" NUMBER -> time
until: "until" place
dwell: "for" NUMBER | "forever"
places: (place | set)+
place: LETTER ("or" LETTER)*
     | "any" set -> any
!set: "every" | "other" | "even" | "odd" | "prime" | ("multiple" | "factor" | "above" | "below") NUMBER
    | "range" NUMBER NUMBER
LETTER: /[A-Z]/
NUMBER: /[0-9]+/
%ignore " "
"""

_PROPERTIES: dict[str, Any] = {
    "even": lambda n: n % 2 == 0,
    "odd": lambda n: n % 2 == 1,
    "prime": lambda n: n > 1 and all(n % divisor for divisor in range(2, isqrt(n) + 1)),
    "multiple": lambda n, of: of > 0 and n % of == 0,
    "factor": lambda n, of: n > 0 and of % n == 0,
    "above": lambda n, bound: n > bound,
    "below": lambda n, bound: n < bound,
    "range": lambda n, first, last: first <= n <= last,
}


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", lexer="basic")


@cache
def _terminals() -> dict[str, tuple[str, ...]]:
    """The words of each terminal."""
    keywords = {each.name: (each.pattern.value,) for each in _parser().terminals if each.pattern.value.isalpha()}
    return dict(sorted(keywords.items())) | {"LETTER": LETTERS, "NUMBER": SMALL_NUMBERS + NUMBER_SLOTS}


def vocabulary() -> list[str]:
    """Every word of the shorthand, in the order of a saved network's outputs."""
    return [*REFUSALS, *(word for words in _terminals().values() for word in words)]


@lru_cache(maxsize=65536)
def continuations(words: tuple[str, ...]) -> tuple[frozenset[str], bool]:
    """The words that the grammar allows after these, and whether it allows the end."""
    if words and words[0] in REFUSALS:
        return frozenset(), True
    parser = _parser().parse_interactive(" ".join(words))
    parser.exhaust_lexer()
    accepted = parser.accepts()
    following = [word for name in accepted for word in _terminals().get(name, ())]
    return frozenset([*following, *(() if words else REFUSALS)]), "$END" in accepted


def read_shorthand(words: Sequence[str], sentence: Lifted, places: Places) -> Command:
    """Parse ``words`` into a command, grounding placeholders by ``sentence`` and sets of regions by ``places``."""
    try:
        return _Builder(sentence, places).transform(_parser().parse(" ".join(words)))
    except UnexpectedInput:
        raise StlGymError(f"{' '.join(words)!r} is no shorthand.") from None
    except VisitError as error:
        raise error.orig_exc from None


@v_args(inline=True)
class _Builder(Transformer[Token, Command]):
    def __init__(self, sentence: Lifted, places: Places) -> None:
        super().__init__()
        self._sentence, self._places = sentence, places

    def LETTER(self, token: Token) -> Formula:
        return Region(self._sentence.places[token])

    def NUMBER(self, token: Token) -> int:
        return self._sentence.numbers.get(token, int(token))

    def set(self, kind: str, *numbers: int) -> list[Formula]:
        if kind in _PROPERTIES:
            numbered = sorted(self._places.numbers.items(), key=lambda item: item[1])
            names = [name for name, number in numbered if _PROPERTIES[kind](number, *numbers)]
        else:
            # A part, such as r2_3, goes with its whole.
            whole_of = {name: re.sub(r"(?<=\d)_\d+$", "", name) for name in self._places.names}
            wholes = [name for name, whole in whole_of.items() if whole == name or whole not in whole_of]
            named = self._sentence.places.values() if kind == "other" else ()
            left_out = {*named, *(whole_of[name] for name in named)}
            names = [name for name in wholes if name not in left_out]
        if not names:
            raise StlGymError("No region of the map fits that description.")
        return [Region(name) for name in names]

    def place(self, *regions: Formula) -> list[Formula]:
        return [any_of(regions)]

    def any(self, regions: list[Formula]) -> list[Formula]:
        return [any_of(regions)]

    def places(self, *groups: list[Formula]) -> tuple[Formula, ...]:
        return tuple(dict.fromkeys(place for group in groups for place in group))

    def time(self, kind: str, *numbers: int) -> Time:
        return Time.from_keyword(kind, *numbers)

    def until(self, places: list[Formula]) -> Formula:
        return any_of(places)

    def dwell(self, steps: int | None = None) -> float:
        return float("inf") if steps is None else steps

    def stop(self, places: tuple[Formula, ...], time: Time | None = None, dwell: float | None = None) -> Stop:
        return Stop(places, time, dwell or 0)

    def route(self, _: str, *parts: Any) -> Clause:
        return Clause("visit", parts[::2])

    def order(self, _: str, *parts: Any) -> Clause:
        return ordered(parts[:-1:2], strict=parts[-1] is not None)

    def simple(self, verb: str, places: tuple[Formula, ...], limit: Time | Formula | None) -> Clause:
        if isinstance(limit, Formula):
            return Clause(str(verb), (Stop(places),), until=limit)
        return Clause(str(verb), (Stop(places, limit),))

    def next(self, _: str, places: tuple[Formula, ...], only: str | None) -> Clause:
        return Clause("next", (Stop(places),), strict=only is not None)

    def count(self, _: str, places: tuple[Formula, ...], bound: str, number: int) -> Clause:
        verb, shift = {"under": ("most", -1), "over": ("least", 1)}.get(bound, (str(bound), 0))
        return Clause(verb, (Stop(places),), visits=number + shift)

    def reaction(self, triggers: tuple[Formula, ...], duty: Clause) -> Clause:
        return duty._replace(trigger=any_of(triggers))

    def choice(self, *clauses: Clause) -> tuple[Clause, ...]:
        return clauses

    def start(self, *choices: tuple[Clause, ...]) -> Command:
        return Command(choices)

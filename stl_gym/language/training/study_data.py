"""The study's training set, of single rules, and its three test sets."""

from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import NamedTuple

from stl_gym.errors import require_whole
from stl_gym.language.patterns.clauses import all_of
from stl_gym.language.training.synthesis import Example, Grammar
from stl_gym.logic.formula import Formula
from stl_gym.seeds import stream

RULES = ("eventually", "order", "arithmetic", "redirection")
TEST_SIZES = {"in-domain": 1000, "combinations": 2750, "compositions": 1500}

_JOINS = (". ", ". Also, ", "; ", ". In addition, ", ", and also ", ". On top of that, ", "; besides that, ")
_MOST_PLACES_A_RULE = 3  # of the class "eventually"


class Case(NamedTuple):
    """A test sentence, its formula, and the class of each rule in it."""

    text: str
    formula: Formula
    rules: tuple[str, ...]


@cache
def evaluation_sets(seed: int = 0) -> dict[str, list[Case]]:
    """The test sets by name: single rules; two or three rules of different classes; two or three of one class."""
    wording, generator = Grammar("rules"), stream(seed, "language", 1, 0)
    streams = {rule: wording.examples(rule, seed, 1, number) for number, rule in enumerate(RULES, 1)}

    def cases(name: str) -> Iterator[Case]:
        while True:
            count = 1 if name == "in-domain" else int(generator.integers(2, 4))
            rules = [RULES[index] for index in generator.permutation(len(RULES))[:count]]
            rules = rules[:1] * count if name == "compositions" else rules
            parts = [next(streams[rule]) for rule in rules]
            formula = all_of(part.command.formula for part in parts if part.command)
            if count > 1 and set(rules) == {"eventually"} and len(set(formula.children)) <= _MOST_PLACES_A_RULE:
                continue  # one rule could say that
            joins = [_JOINS[index] for index in generator.integers(len(_JOINS), size=count - 1)]
            yield Case(
                "".join(part.text + join for part, join in zip(parts, [*joins, ""], strict=True)), formula, tuple(rules)
            )

    return {name: list(islice(cases(name), size)) for name, size in TEST_SIZES.items()}


def training_set(size: int, seed: int = 0) -> list[Example]:
    """``size`` single rules, none of which is a test sentence of ``seed``. A smaller set is a prefix of a larger."""
    require_whole("The number of training sentences", size, most=200_000)
    tested = {case.text for case in evaluation_sets(seed)["in-domain"]}
    examples = Grammar("rules").examples("rule", seed, 0, 0)
    return list(islice((example for example in examples if example.text not in tested), size))

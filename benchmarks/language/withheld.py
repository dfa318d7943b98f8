"""The formulas and pattern types that one branch of the recipe never sees, so that they can be tested as new."""

from functools import cache

from stl_gym.language.patterns.clauses import Clause
from stl_gym.language.patterns.shorthand import read_shorthand
from stl_gym.language.text.grounding import LETTERS, Lifted, Places
from stl_gym.language.training.synthesis import Example
from stl_gym.logic import formula as f
from stl_gym.logic.analysis.structure import canonical, rewrite

# Chosen before any training: one formula of each type that has several and that the four rules do not cover.
FORMULAS = (
    "visit A then B then C then D",
    "order A then B then C then D then E",
    "order A then B then C once",
    "patrol A B C",
    "avoid A B C D",
    "count A most 3",
    "count A least 4",
)
TYPES = ("wait", "future_avoidance", "exact_restricted_avoidance")  # as Lang2LTL names them


def shape(formula: f.Formula) -> f.Formula:
    """The formula with its places renamed in order of use."""
    names = [part for part in formula.walk() if isinstance(part, f.Region)]
    renamed = {name: f.Region(f"p{number}") for number, name in enumerate(names)}
    return canonical(rewrite(formula, lambda part: renamed.get(part, part)))  # type: ignore[call-overload]


@cache
def shapes() -> set[f.Formula]:
    """The `shape` of each withheld formula."""
    sentence = Lifted("", dict(zip(LETTERS, LETTERS, strict=True)), {})
    return {shape(read_shorthand(text.split(), sentence, Places([])).formula) for text in FORMULAS}


def _has_withheld_type(clause: Clause) -> bool:
    waits = clause.verb == "stay" and clause.until is not None
    return waits or clause.verb == "exactly" or (clause.verb == "avoid" and clause.trigger is not None)


def is_free(example: Example) -> bool:
    """Whether neither the command nor any clause of it is withheld."""
    if example.command is None:
        return True
    clauses = example.command.clauses
    formulas = [example.command.formula, *(clause.formula for clause in clauses)]
    return not any(map(_has_withheld_type, clauses)) and shapes().isdisjoint(map(shape, formulas))

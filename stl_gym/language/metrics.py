"""How near a translation is to the right formula."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from stl_gym.logic.analysis.equivalence import surely_equivalent
from stl_gym.logic.analysis.structure import canonical
from stl_gym.logic.formula import Formula


class Scores(NamedTuple):
    """Four measures from 0 to 1.

    ``jaccard`` and ``dice`` are the Jaccard index and the Sørensen-Dice coefficient of two formulas' sets of
    subformulas. ``exact`` is 1 for identical formulas, and ``same_meaning`` for ones proved equivalent.
    """

    jaccard: float
    dice: float
    exact: float
    same_meaning: float


def subformulas(formula: Formula) -> set[Formula]:
    """The distinct subformulas of ``formula``. A chain of ``&`` or ``|`` is one, in any order of operands."""
    return {part for part in canonical(formula).walk() if isinstance(part, Formula)}


def score(predicted: Formula | None, wanted: Formula) -> Scores:
    """The `Scores` of ``predicted`` against ``wanted``. None, an output that does not parse, scores 0."""
    if predicted is None:
        return Scores(0.0, 0.0, 0.0, 0.0)
    ours, theirs = subformulas(predicted), subformulas(wanted)
    shared = len(ours & theirs)
    jaccard, dice = shared / len(ours | theirs), 2 * shared / (len(ours) + len(theirs))
    return Scores(jaccard, dice, float(predicted is wanted), float(surely_equivalent(predicted, wanted)))


def mean_scores(predicted: Iterable[Formula | None], wanted: Iterable[Formula]) -> Scores:
    """The mean `score` over two equally long sequences of formulas."""
    return Scores(*np.mean([score(*pair) for pair in zip(predicted, wanted, strict=True)], axis=0).tolist())

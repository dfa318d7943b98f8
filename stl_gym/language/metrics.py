"""How near a translation is to the right formula."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from stl_gym.logic.analysis.equivalence import surely_equivalent
from stl_gym.logic.analysis.structure import canonical
from stl_gym.logic.formula import Formula


class Scores(NamedTuple):
    jaccard: float
    dice: float
    exact: float
    same_meaning: float


def subformulas(formula: Formula) -> set[Formula]:
    """A chain of ``&`` or ``|`` is one subformula, whatever the order of its operands."""
    return {part for part in canonical(formula).walk() if isinstance(part, Formula)}


def score(predicted: Formula | None, wanted: Formula) -> Scores:
    """``None`` stands for an output that does not parse."""
    if predicted is None:
        return Scores(0.0, 0.0, 0.0, 0.0)
    ours, theirs = subformulas(predicted), subformulas(wanted)
    shared = len(ours & theirs)
    jaccard, dice = shared / len(ours | theirs), 2 * shared / (len(ours) + len(theirs))
    return Scores(jaccard, dice, float(predicted is wanted), float(surely_equivalent(predicted, wanted)))


def mean_scores(predicted: Iterable[Formula | None], wanted: Iterable[Formula]) -> Scores:
    return Scores(*np.mean([score(*pair) for pair in zip(predicted, wanted, strict=True)], axis=0).tolist())

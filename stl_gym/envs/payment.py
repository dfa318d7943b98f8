"""The reward for a robustness that is infinite because an equality, a Boolean signal or a text decides it."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from stl_gym.logic import formula as f
from stl_gym.logic.analysis.structure import region_names
from stl_gym.world.scoring import WITHIN_LIMITS


def has_exact_atoms(formulas: Iterable[f.Formula], regions: Mapping[str, f.Formula]) -> bool:
    """Whether an atom of the formulas, or of the ``regions`` that they name, can have an infinite robustness."""
    formulas = list(formulas)
    names = {name for formula in formulas for name in region_names(formula)}
    parts = (part for each in (*formulas, *(regions[name] for name in names & set(regions))) for part in each.walk())
    return not names <= set(regions) or any(
        isinstance(part, f.TextComparison) or (isinstance(part, f.Comparison) and part.relation in ("==", "!="))
        for part in parts
    )


def finite_reward(robustness: Any) -> Any:
    """A number or an array, with ±1 for ±∞. Limits that are kept stand in for +∞, and so pay 1 too."""
    return np.where(np.isinf(robustness) | (robustness == WITHIN_LIMITS), np.sign(robustness), robustness)[()]

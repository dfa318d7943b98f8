"""How columns of text reach an engine, which takes only numbers: each comparison is an input of 0s and 1s."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from stl_gym.errors import require_known
from stl_gym.logic.formula import Formula, TextComparison


def text_comparisons(formula: Formula) -> list[TextComparison]:
    """The formula's distinct comparisons with a text. Each reads the engine's signal of the name ``str(it)``."""
    return [part for part in formula.walk() if isinstance(part, TextComparison)]


def text_inputs(formula: Formula, columns: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """The signals for the formula's comparisons with a text, by name, from ``columns`` of text of any shape.

    Each is 1 where its column has exactly that text, and 0 where it has another. An entry that is no text, such as
    None, gives NaN, which is an error if it is read.
    """
    inputs = {}
    for comparison in text_comparisons(formula):
        require_known("column", comparison.column, columns)
        cells = np.asarray(columns[comparison.column], object)
        matches = (cell == comparison.text if isinstance(cell, str) else np.nan for cell in cells.flat)
        inputs[str(comparison)] = np.fromiter(matches, float, cells.size).reshape(cells.shape)
    return inputs

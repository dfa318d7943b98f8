"""One state at a time, as users give it: by name, or in a known order."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from stl_gym.arrays import as_numbers
from stl_gym.errors import StlGymError, nearest_hint


class StateReader:
    """Turns a state into a trace ``(1, 1, signals)``. A mapping needs only the signals that are ``read``."""

    def __init__(self, signals: Sequence[str], read: Sequence[str], ordered: bool) -> None:
        self.signals, self._read, self._ordered = tuple(signals), set(read), ordered or len(signals) < 2

    def __call__(self, state: Any) -> np.ndarray:
        if hasattr(state, "keys"):
            try:
                state = [self._number(name, state[name]) if name in self._read else math.nan for name in self.signals]
            except KeyError as error:
                hint = nearest_hint(error.args[0], map(str, state.keys()))
                raise StlGymError(f"The state lacks the signal {error}. {hint}") from None
        elif not self._ordered:
            raise StlGymError("Give each state as a mapping from names to numbers, or give their order as `signals`.")
        row = as_numbers(state, "A state")
        if row.size != len(self.signals):
            raise StlGymError(f"A state is one number for each of {', '.join(self.signals)}, not {state!r}.")
        return row.reshape(1, 1, row.size)

    @staticmethod
    def _number(name: str, value: Any) -> float:
        if isinstance(value, float):
            return value
        array = as_numbers(value, f"The signal {name!r}")
        if array.size != 1:
            raise StlGymError(f"The signal {name!r} must be one number, not {value!r}.")
        return array.item()

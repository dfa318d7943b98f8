"""States as users give them: one at a time or in blocks, by name or in a known order."""

import struct
from collections.abc import Sequence
from operator import itemgetter
from typing import Any

import numpy as np

from stl_gym.arrays import as_numbers
from stl_gym.errors import StlGymError, nearest_hint


class StateReader:
    """Reads a state into ``row`` ``(1, signals)``. A mapping needs only the signals that are ``read``."""

    def __init__(self, signals: Sequence[str], read: Sequence[str], ordered: bool) -> None:
        self.signals, self.ordered = tuple(signals), ordered or len(signals) < 2
        self.names = [name for name in signals if name in read]
        self.row = np.zeros((1, len(signals)))
        # Packing plain numbers takes a tenth of the time that NumPy needs to look at them.
        self._bytes = self.row.reshape(-1).view(np.uint8).data
        self._pack_all = struct.Struct("d" * len(signals)).pack_into
        layout = "".join("d" if name in read else "8x" for name in signals)
        self._pack_read = struct.Struct(layout).pack_into
        self._pick = itemgetter(*self.names) if len(self.names) > 1 else self._pick_few

    def __reduce__(self) -> tuple[Any, ...]:
        return StateReader, (self.signals, self.names, self.ordered)

    def read(self, state: Any) -> np.ndarray:
        """Fill ``row`` from a mapping by name, or from ``(signals,)`` in order, and return it."""
        kind = type(state)
        try:
            if kind is dict:
                self._pack_read(self._bytes, 0, *self._pick(state))
                return self.row
            if self.ordered and (kind is np.ndarray or kind is list or kind is tuple):
                self._pack_all(self._bytes, 0, *(state.tolist() if kind is np.ndarray else state))
                return self.row
        except (KeyError, TypeError, struct.error):
            pass
        self.row[0] = self._converted(state)
        return self.row

    def block(self, samples: Any) -> np.ndarray:
        """An array of states in order, as ``(samples, signals)``."""
        if not self.ordered:
            raise StlGymError("Give the samples as a mapping from names to columns, or give their order as `signals`.")
        states = as_numbers(samples, "Samples that are no mapping")
        if states.ndim == 1 and (len(self.signals) == 1 or not len(states)):
            return states.reshape(len(states), len(self.signals))
        if states.shape[1:] != (len(self.signals),):
            raise StlGymError(
                f"An array must have the shape (samples, {len(self.signals)}), for {', '.join(self.signals)}, "
                f"not {states.shape}."
            )
        return states

    def _pick_few(self, state: Any) -> tuple[Any, ...]:
        return (state[self.names[0]],) if self.names else ()

    def _converted(self, state: Any) -> np.ndarray:
        if hasattr(state, "keys"):
            try:
                state = [self._number(name, state[name]) if name in self.names else 0.0 for name in self.signals]
            except KeyError as error:
                hint = nearest_hint(error.args[0], map(str, state.keys()))
                raise StlGymError(f"The state lacks the signal {error}. {hint}") from None
        elif not self.ordered:
            raise StlGymError("Give each state as a mapping from names to numbers, or give their order as `signals`.")
        row = as_numbers(state, "A state")
        if row.size != len(self.signals):
            raise StlGymError(f"A state is one number for each of {', '.join(self.signals)}, not {state!r}.")
        return row.ravel()

    @staticmethod
    def _number(name: str, value: Any) -> float:
        if isinstance(value, float):
            return value
        array = as_numbers(value, f"The signal {name!r}")
        if array.size != 1:
            raise StlGymError(f"The signal {name!r} must be one number, not {value!r}.")
        return array.item()

"""States as users give them: one at a time or in blocks, by name or in a known order."""

import struct
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from stl_gym.arrays import as_numbers
from stl_gym.errors import StlGymError, nearest_hint, require_known
from stl_gym.logic.analysis.structure import signals_read
from stl_gym.logic.formula import Formula, TextComparison
from stl_gym.logic.semantics.text import text_comparisons, text_inputs


class StateReader:
    """Reads a state into ``row`` ``(1, inputs)``: the ``signals``, then a 0 or a 1 for each comparison in ``texts``.

    A mapping needs only the signals that are ``read``. Unless the signals are ``ordered``, it must be a mapping.
    It may also lack those that have ``defaults``.
    """

    def __init__(
        self,
        signals: Sequence[str],
        read: Collection[str],
        ordered: bool,
        texts: Sequence[TextComparison] = (),
        defaults: Mapping[str, float] | None = None,
    ) -> None:
        self.defaults = defaults or {}
        self.signals, self.ordered, self.texts = tuple(signals), ordered or len(signals) < 2, texts
        self.names, self.inputs = [name for name in signals if name in read], (*signals, *map(str, texts))
        self.row = np.zeros((1, len(self.inputs)))
        # Plain numbers are written to the row's memory, in a tenth of the time that NumPy needs to look at them.
        self._cells: Any = self.row.reshape(-1).data
        self._places = [(self.signals.index(name), name) for name in self.names]
        self._pack = struct.Struct("d" * len(signals)).pack_into

    def __reduce__(self) -> tuple[Any, ...]:
        return StateReader, (self.signals, self.names, self.ordered, self.texts, self.defaults)

    def read(self, state: Any) -> np.ndarray:
        """Fill ``row`` from a mapping by name, or from ``(signals,)`` in order, and return it."""
        if self.texts:
            return self._with_texts(state)
        kind = type(state)
        try:
            if kind is dict:
                for column, name in self._places:
                    self._cells[column] = state[name]
                return self.row
            if self.ordered and (kind is np.ndarray or kind is list or kind is tuple):
                self._pack(self._cells, 0, *(state.tolist() if kind is np.ndarray else state))
                return self.row
        except (KeyError, TypeError, ValueError, struct.error):
            pass
        self.row[0] = self._converted(state)
        return self.row

    def block(self, samples: Any) -> np.ndarray:
        """An array of states in order, as ``(samples, inputs)``."""
        self._require_order()
        if self.texts:
            return np.array([self.read(state)[0].copy() for state in samples]).reshape(-1, len(self.inputs))
        states = as_numbers(samples, "Samples that are no mapping")
        if states.ndim == 1 and (len(self.signals) == 1 or not len(states)):
            return states.reshape(len(states), len(self.signals))
        if states.shape[1:] != (len(self.signals),):
            raise StlGymError(
                f"An array must have the shape (samples, {len(self.signals)}), for {', '.join(self.signals)}, "
                f"not {states.shape}."
            )
        return states

    def named(self, columns: Mapping[str, Any], samples: int) -> np.ndarray:
        """Columns ``(samples,)`` by name, as ``(samples, inputs)``. Those that are not text must be numbers."""
        columns = {**{name: np.full(samples, value) for name, value in self.defaults.items()}, **columns}
        states, inputs = np.zeros((samples, len(self.inputs))), {name: columns[name] for name in self.names}
        for text in self.texts:
            inputs |= text_inputs(text, columns)
        for name, column in inputs.items():
            if np.shape(column) != (samples,):
                raise StlGymError(f"The signal {name!r} must have the shape ({samples},), not {np.shape(column)}.")
            states[:, self.inputs.index(name)] = column
        return states

    def _with_texts(self, state: Any) -> np.ndarray:
        if not hasattr(state, "keys"):
            self._require_order()
            cells = np.asarray(state, object).ravel()
            self._require_size(cells, state)
            state = dict(zip(self.signals, cells, strict=True))
        self.row[0, : len(self.signals)] = self._converted(state)
        for column, text in enumerate(self.texts, len(self.signals)):
            if not isinstance(cell := _entry(state, text.column), str):
                raise StlGymError(f"The signal {text.column!r} must be text, for {text}, not {cell!r}.")
            self.row[0, column] = cell == text.text
        return self.row

    def _require_order(self) -> None:
        if not self.ordered:
            raise StlGymError("Give the signals as a mapping by their names, or give their order as `signals`.")

    def _require_size(self, row: np.ndarray, state: Any) -> None:
        if row.size != len(self.signals):
            raise StlGymError(f"A state is one number for each of {', '.join(self.signals)}, not {state!r}.")

    def _converted(self, state: Any) -> Any:
        if hasattr(state, "keys"):
            state = {**self.defaults, **state} if self.defaults else state
            return [self._number(name, _entry(state, name)) if name in self.names else 0.0 for name in self.signals]
        self._require_order()
        self._require_size(row := as_numbers(state, "A state"), state)
        return row.ravel()

    @staticmethod
    def _number(name: str, value: Any) -> float:
        if isinstance(value, float):
            return value
        array = as_numbers(value, f"The signal {name!r}")
        if array.size != 1:
            raise StlGymError(f"The signal {name!r} must be one number, not {value!r}.")
        return array.item()


def _entry(state: Any, name: str) -> Any:
    try:
        return state[name]
    except KeyError:
        raise StlGymError(
            f"The state lacks the signal {name!r}. {nearest_hint(name, map(str, state.keys()))}"
        ) from None


def reader_for(
    formulas: Sequence[Formula],
    regions: Mapping[str, Formula],
    signals: Sequence[str] | None,
    booleans: Collection[str],
) -> StateReader:
    """The reader of all that the formulas read. ``signals`` gives an order, and ``booleans`` may stand alone."""
    texts = list(dict.fromkeys(text for formula in formulas for text in text_comparisons(formula)))
    found = dict.fromkeys(name for formula in formulas for name in signals_read(formula, regions, booleans))
    read, columns = [name for name in found if name not in map(str, texts)], [text.column for text in texts]
    for column in columns:
        if column in read:
            raise StlGymError(f"The signal {column!r} is compared with text, so it cannot also be a number.")
        if signals is not None:
            require_known("signal", column, signals)
    order = list(dict.fromkeys([*read, *columns])) if signals is None else signals
    return StateReader(order, read, signals is not None, texts)

"""The values of chosen primitives at every step of one trace, from the interpreter that `Engine` runs."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from stl_gym.compiled.entry import entry_point
from stl_gym.limits import require_memory
from stl_gym.logic.backends import robustness_kernels
from stl_gym.logic.backends.instructions import CERTAIN
from stl_gym.logic.backends.tape import compile_formulas
from stl_gym.logic.formula import Formula
from stl_gym.logic.semantics.primitives import Graph, Span


def as_robustness(value: Any) -> Any:
    """A value, or an array of them, with `SIGNED_ZERO` of either sign as 0, and `CERTAIN` as infinite.

    Read the verdict's sign before this.
    """
    is_zero, is_certain = abs(value) == robustness_kernels.SIGNED_ZERO, abs(value) == CERTAIN
    if isinstance(value, float):
        return 0.0 if is_zero else value * math.inf if is_certain else value
    return np.where(is_zero, 0.0, np.where(is_certain, np.copysign(math.inf, value), value))


class Timelines:
    """After `run`, a primitive of ``spans`` has its value at a step in ``values[origins[primitive] + step]``."""

    def __init__(self, graph: Graph, spans: Mapping[int, Span]) -> None:
        tape = compile_formulas(graph, [spans], smooth=False)
        require_memory("Judging a trace of this length", 8 * tape.most_rows)
        self.spans, self.origins = spans, dict(zip(spans, tape.roots[0].tolist(), strict=True))
        self.values, self._atoms = np.empty(tape.most_rows), tape.atoms
        # With no roots the kernel reports nothing, and simply leaves its rows behind.
        self._program = tape.code, tape.operands, tape.programs, np.empty((1, 0), np.int64)
        first, nothing = np.zeros(1, np.int64), np.empty(0)
        results = nothing, np.empty(0, np.bool_), nothing, np.empty((0, 0, 0))
        self._job = first, first, 0, 1, math.inf, *results, self.values
        self._traces: np.ndarray | None = None

    def run(self, traces: np.ndarray) -> tuple[Formula, int] | None:
        """Take doubles of shape ``(1, samples, signals)``. Returns an atom with no finite value, and its step."""
        if traces is not self._traces:  # loops refill one array, and a short run is mostly preparation
            self._traces = np.ascontiguousarray(traces, float)
            self._arguments = *self._program, self._traces, robustness_kernels.NO_SINGLES, *self._job
        instruction, _, row = entry_point(robustness_kernels.score, self._arguments)(*self._arguments)
        if instruction < 0:
            return None
        atom, first_step = self._atoms[instruction]
        return atom, first_step + row

    def at(self, primitive: int, step: int) -> float:
        """A primitive's value at a step within its span."""
        return float(self.values[self.origins[primitive] + step])

    def over(self, primitive: int, first: int, last: int) -> np.ndarray:
        """A view ``(last - first + 1,)`` of a primitive's values over steps within its span."""
        return self.values[self.origins[primitive] + first : self.origins[primitive] + last + 1]

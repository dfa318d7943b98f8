"""A circuit as instructions for one fixed loop, with the memory that it runs in."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from stl_gym.compiled.entry import entry_point
from stl_gym.limits import require_memory
from stl_gym.logic.backends import instructions as op
from stl_gym.logic.backends.tape import Writer
from stl_gym.logic.monitor import circuit_kernels as kernels
from stl_gym.logic.monitor.circuit import Circuit, Delay, Latch, Mask, Trailing, needed
from stl_gym.logic.semantics.primitives import Margin, Previous, Span

_NOTHING = np.empty((0, 0))


class CircuitWriter(Writer):
    """Writes elementwise primitives as the tape does, for one step, and adds those that keep a ``state``."""

    def __init__(self, circuit: Circuit, header: int) -> None:
        super().__init__(circuit, smooth=False)
        self.operands += [0] * header
        self.state: list[tuple[float, int]] = []  # initial values, each with its count
        self.cells = 0
        self.row: dict[int, int] = {}
        self.margins: dict[int, int] = {}  # by their instruction
        self._remembered: list[tuple[int, int]] = []

    def keep(self, code: int, x: int, y: int = 0, sign: float = 0.0, initial: float = -math.inf, size: int = 1) -> int:
        """Append an instruction with ``size`` numbers of state, and return where these lie."""
        self._emit(code, 1, x, y, self.cells, sign)
        self.state.append((initial, size))
        self.cells += size
        return self.cells - size

    def write_all(self, spans: Mapping[int, Span], roots: Sequence[int]) -> None:
        """Write the margins in ``spans`` first, so that no state has changed if one has no value; then the roots."""
        for number in dict.fromkeys([*needed(self.graph, spans), *needed(self.graph, roots)]):
            primitive: Any = self.graph.primitives[number]
            inputs, self.row[number] = [self.row[operand] for operand in primitive.operands], self.rows
            if isinstance(primitive, Margin):
                self.margins[len(self.code)] = number
                scale, offset, holds_at_zero, _ = primitive
                self._emit(op.MARGIN, 1, inputs[0], len(self.operands), holds_at_zero, scale, offset)
                self.operands += spans.get(number, (0, -1))
            elif not self._temporal(primitive, inputs):
                self.row[number] = self._primitive(primitive, inputs, 0, 1)
        for row, cell in self._remembered:
            self._emit(kernels.REMEMBER, 0, row, extra=cell)

    def _temporal(self, primitive: object, inputs: list[int]) -> bool:
        match primitive:
            case Mask(first, last):
                self._emit(kernels.MASK, 1, first, -1 if last is None else last)
            case Previous(initial):
                cell = self.keep(kernels.PREVIOUS, inputs[0], initial is None, initial=initial or 0.0)
                self._remembered.append((inputs[0], cell))
            case Delay(steps, initial):
                self.keep(kernels.DELAY, inputs[0], steps, initial=initial, size=steps)
            case Trailing(sign, None):
                self.keep(kernels.RUNNING, inputs[0], sign=sign)
            case Trailing(sign, int(width)):
                self.keep(kernels.TRAILING, inputs[0], width, sign, size=width + 2)
            case Latch(sign):
                self.keep(kernels.LATCH, inputs[0], inputs[1], sign)
            case _:
                return False
        return True


class Program:
    """Runs a circuit, and keeps the latest value of some of its streams.

    Args:
        circuit: reads its signals from the columns of the states.
        taps: streams that `run` can log at every sample. `tapped` gives the latest.
        results: streams whose latest value is in ``memory[cells[stream]]``.
        alarms: streams whose values below 0 are logged.
    """

    def __init__(self, circuit: Circuit, taps: Sequence[int], results: Collection[int], alarms: Sequence[int]) -> None:
        writer = CircuitWriter(circuit, kernels.HEADER)
        writer.write_all(circuit.read, [*taps, *results, *alarms])
        self._taps = [writer.keep(kernels.TAP, writer.row[tap], column) for column, tap in enumerate(taps)]
        self.cells = {stream: writer.keep(kernels.RESULT, writer.row[stream], initial=math.nan) for stream in results}
        for number, alarm in enumerate(alarms):
            writer.keep(kernels.ALARM, writer.row[alarm], number, size=0)
        size = writer.cells + writer.rows * kernels.LANES
        require_memory("Monitoring these windows", 16 * size)
        self.margins, self._state = writer.margins, writer.state
        self.code, self.table = np.array(writer.code, op.INSTRUCTION), np.array(writer.operands, np.int64)
        self.table[kernels.VALUES], self.memory = writer.cells, np.zeros(size)
        self.log = np.empty((len(alarms), 3))  # of one step

    def reset(self) -> None:
        """Go back to before the first sample."""
        cell = 0
        for value, count in self._state:
            self.memory[cell : (cell := cell + count)] = value
        self.table[kernels.NOW] = self.table[kernels.ALARMS] = 0

    def stepper(self, state: np.ndarray) -> Callable[[], int]:
        """`advance`, bound to one ``state`` ``(1, signals)``, with alarms going to ``log``."""
        arguments = self.code, self.table, self.memory, state, _NOTHING, self.log, 0
        return partial(entry_point(kernels.advance, arguments), *arguments)

    def run(self, states: np.ndarray, tap: bool = False, beyond: int = 0) -> tuple[int, np.ndarray, np.ndarray]:
        """Take states ``(samples, signals)``, or run on ``beyond`` the end. A fault changes nothing.

        Returns:
            What `advance` does; the taps ``(samples, taps)``, if asked for; and the alarms ``(count, 3)``.
        """
        steps, state = beyond or len(states), self.memory[: self.table[kernels.VALUES]]
        before = state.copy() if len(states) > kernels.LANES else None
        taps = np.empty((steps, len(self._taps))) if tap else _NOTHING
        log = np.empty((steps * len(self.log), 3))  # pages that are never written take no memory
        arguments = self.code, self.table, self.memory, np.ascontiguousarray(states, float), taps, log, beyond
        outcome = entry_point(kernels.advance, arguments)(*arguments)
        if outcome >= 0 and before is not None:
            state[:] = before
        return outcome, taps, log[: self.table[kernels.ALARMS]]

    def tapped(self) -> np.ndarray:
        """The taps ``(taps,)`` at the latest sample."""
        return self.memory[self._taps]

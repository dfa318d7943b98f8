"""Bounds in time, on uneven stamps. Each value holds until the next sample, as in `logic.dense`.

The circuit is that of a trace with a step for each tick. Only its memory differs: queues of changes, in place of a
value for each step.
"""

import math
from collections.abc import Sequence

import numpy as np

from stl_gym.compiled.entry import entry_point
from stl_gym.logic.backends import instructions as op
from stl_gym.logic.monitor import circuit_kernels as codes
from stl_gym.logic.monitor import timed_kernels as kernels
from stl_gym.logic.monitor.bounds import UNKNOWN, TimeInvariant
from stl_gym.logic.monitor.circuit import Circuit, Delay, Trailing
from stl_gym.logic.monitor.obligations import Obligations
from stl_gym.logic.monitor.program import CircuitWriter
from stl_gym.logic.monitor.results import Failure
from stl_gym.logic.monitor.stamps import Stamps
from stl_gym.logic.semantics.primitives import Graph, Previous

_FIRST_ROOM = 16  # in each queue; a power of 2


class _TimedWriter(CircuitWriter):
    def _temporal(self, primitive: object, inputs: list[int]) -> bool:
        match primitive:
            case Previous(float(initial)):
                self.keep(codes.DELAY, inputs[0], 1, initial=initial, size=2)
            case Delay(ticks, initial):
                self.keep(codes.DELAY, inputs[0], ticks, initial=initial, size=2)
            case Trailing(sign, int(ticks)):
                self.keep(codes.TRAILING, inputs[0], ticks, sign)
            case _:
                return super()._temporal(primitive, inputs)
        return True


class Timed:
    """Bounds on the leaves and connectives of ``graph``, whose windows ``reach`` so many ticks ahead.

    Each sample gives the primitives ``inputs`` of the ``source``. Raises `NotCausalError`.
    """

    def __init__(self, source: Graph, graph: TimeInvariant, inputs: Sequence[int], reach: int, stamps: Stamps) -> None:
        circuit, self._reach, self._stamps = Circuit(()), reach, stamps
        known = circuit.copy_from(source, graph.known, {}, inputs)
        obligations = Obligations(circuit, graph, known, None)
        results = {side for sides in obligations.bounds.values() for side in sides}
        writer = _TimedWriter(circuit, kernels.HEADER)
        writer.write_all({}, [*known, *results, *(alarm.stream for alarm in obligations.alarms)])
        self._known = [writer.keep(codes.TAP, writer.row[stream]) for stream in known]
        cells = {stream: writer.keep(codes.RESULT, writer.row[stream]) for stream in results}
        self._cells = {number: (cells[lower], cells[upper]) for number, (lower, upper) in obligations.bounds.items()}
        for number, alarm in enumerate(obligations.alarms):
            writer.keep(codes.ALARM, writer.row[alarm.stream], number, initial=math.inf)
        self._lags = [alarm.lag for alarm in obligations.alarms]
        self._code, self._table = np.array(writer.code, op.INSTRUCTION), np.array(writer.operands, np.int64)
        self._table[kernels.VALUES] = writer.cells
        values, counts = zip(*writer.state, (0.0, writer.rows), strict=True)
        self._initial = np.repeat(values, counts)
        self._log = np.empty((2 * len(self._code), 3))

    def reset(self) -> None:
        """Begin a new trace."""
        queues = int(np.isin(self._code["op"], (codes.DELAY, codes.TRAILING)).sum())
        self._memory, self._ends = self._initial.copy(), np.zeros((queues, 2), np.int64)
        self._due, self._held = np.empty((queues, _FIRST_ROOM), np.int64), np.empty((queues, _FIRST_ROOM))
        self._table[: kernels.VALUES], self._has_begun = 0, False

    def take(self, known: np.ndarray, ticks: np.ndarray) -> list[Failure]:
        """Take the inputs ``(samples, inputs)`` at their ticks, and return the new failures."""
        self._has_begun |= bool(len(ticks))
        return self._run(np.ascontiguousarray(known), ticks, True)

    def finish(self) -> list[Failure]:
        """End the trace, and return the new failures."""
        end = self._stamps.tick + 1
        self._table[kernels.DUE] = end
        return self._run(np.empty((0, 0)), np.array([end + self._reach]), False)

    def of(self, primitive: int) -> tuple[float, float]:
        """The bounds on a leaf or a connective."""
        lower, upper = self._cells[primitive]
        return (self._memory.item(lower), self._memory.item(upper)) if self._has_begun else UNKNOWN

    def known(self) -> np.ndarray:
        """The graph's inputs at the latest sample."""
        return self._memory[self._known]

    def _run(self, known: np.ndarray, ticks: np.ndarray, exists: bool) -> list[Failure]:
        table, alarms = self._table, []
        table[kernels.TAKEN] = 0
        while True:
            table[kernels.ALARMS] = 0
            queues = self._ends, self._due, self._held
            arguments = self._code, table, self._memory, *queues, self._log, ticks, known, exists
            is_done = entry_point(kernels.advance, arguments)(*arguments)
            if count := table.item(kernels.ALARMS):
                alarms += self._log[:count].tolist()
            if is_done:
                return [self._failure(ticks, *alarm) for alarm in alarms]
            if table[kernels.FULLEST] >= self._due.shape[1]:  # a ring laid out twice has each entry in its new place
                self._due, self._held = np.tile(self._due, 2), np.tile(self._held, 2)

    def _failure(self, ticks: np.ndarray, alarm: float, tick: float, value: float) -> Failure:
        last, seconds = self._stamps.tick, self._stamps.seconds
        shown_by = ticks.item(min(int(ticks.searchsorted(int(tick))), len(ticks) - 1))
        return seconds(min(int(tick) - self._lags[int(alarm)], last)), seconds(min(shown_by, last)), value

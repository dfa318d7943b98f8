"""Bounds on a trace's final robustness, while its states still arrive.

The recent steps are held in a buffer, followed by unknown ones, and `Bounds` runs on that. Older steps are summed
up in residuals, so the buffer's length depends on the formula alone.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from stl_gym.errors import StlGymError, require_whole
from stl_gym.limits import require_memory
from stl_gym.logic.analysis.structure import signals_read
from stl_gym.logic.backends.timelines import Timelines, as_robustness
from stl_gym.logic.engine import Engine, not_finite
from stl_gym.logic.formula import Formula
from stl_gym.logic.monitor.bounds import LOWER, UNBOUNDED, UNKNOWN, UPPER, Bounds, TimeInvariant
from stl_gym.logic.monitor.residuals import Progression, ResidualBounds, ResidualTooLargeError
from stl_gym.logic.monitor.states import StateReader
from stl_gym.logic.rules import Rules
from stl_gym.logic.semantics.subformulas import SubformulaGraph
from stl_gym.logic.syntax.parser import parse

_STEPS_SUMMED_AT_ONCE = 64
_FURTHEST_REACH = 100_000


class Status(NamedTuple):
    """The final robustness lies from ``lower`` to ``upper``, however the trace goes on."""

    lower: float
    upper: float
    verdict: Literal["satisfied", "violated", "undecided"]

    def __bool__(self) -> bool:
        if self.verdict == "undecided":
            raise StlGymError("The verdict is undecided, so it is neither true nor false. Compare .verdict instead.")
        return self.verdict == "satisfied"


class Part(NamedTuple):
    """The live status of one subformula."""

    subformula: Formula
    depth: int  # in the formula's tree
    step: int  # at which it is judged: the latest inside a temporal operator, and otherwise 0
    status: Status

    def __bool__(self) -> bool:
        return bool(self.status)


def _status(lower: float, upper: float) -> Status:
    verdict: Any = "satisfied" if lower > 0 else "violated" if upper < 0 else "undecided"
    return Status(as_robustness(lower), as_robustness(upper), verdict)


class SignalMonitor:
    """One formula over named signals. `stl_gym.Monitor` adds worlds, and describes the use."""

    def __init__(
        self,
        formula: str | Formula,
        signals: Sequence[str] | None = None,
        regions: Mapping[str, Formula] | None = None,
        horizon: int | None = None,
        rules: str = Rules.SAMPLED,
    ) -> None:
        self.formula, self.horizon = parse(formula), horizon
        signals = [signals] if isinstance(signals, str) else signals
        read = signals_read(self.formula, regions or {})
        self._engine = engine = Engine([self.formula], read if signals is None else signals, regions, rules)
        self.rules = engine.scoring_rules
        self._row = StateReader(engine.signals, read, ordered=signals is not None)
        self._needed = int(engine.samples_needed[0])
        require_whole("The samples that the formula needs", self._needed, most=UNBOUNDED // 4)
        if horizon is not None:
            require_whole("The horizon", horizon, least=0, most=UNBOUNDED // 4)
            engine.check_length(horizon + 1)
        self._graph = graph = SubformulaGraph(self.formula, engine.signals, engine.regions, UNBOUNDED, self.rules)
        self._invariant = invariant = TimeInvariant(graph, graph.root.primitive)
        self._entries = graph.entries()
        inner = [invariant.inner[entry.use.primitive] for entry in self._entries if entry.inner]
        self._watched = [*invariant.leaves.values(), *inner]
        self._progression = Progression(invariant, self._watched, _STEPS_SUMMED_AT_ONCE)
        if (reach := self._progression.reach) > _FURTHEST_REACH:
            raise StlGymError(
                f"Windows inside other temporal operators look {reach:,} steps ahead; a monitor's limit is "
                f"{_FURTHEST_REACH:,}. Leave such a window open, or judge the whole trace with check."
            )
        self._now = now = int(self.rules.whole_path)  # a path's margins also read the state before
        self._margins = Timelines(graph, dict.fromkeys(invariant.margins, (now, now)))
        self._margin_rows = np.repeat(np.array([self._margins.origins[x] + now for x in invariant.margins], int), 2)
        self._latest = np.empty(0)
        self._lone_margins: dict[int, Timelines] = {}
        self._summary = ResidualBounds(graph, invariant)
        self._buffer = np.empty((1, 0, 0))
        self.reset()

    def reset(self) -> Status:
        """Begin a new trace, and return the status before any state."""
        self.samples = self._base = 0  # `_base` is the step in the buffer's first row
        self._most = UNBOUNDED if self.horizon is None else self.horizon + 1
        self._least = self._needed if self.horizon is None else self._most
        self._summing = True
        self._residuals = self._summary.first_residuals
        # Room for the steps that go next and those that they wait for, then for one that is wholly in the future.
        self._rebuffer(_STEPS_SUMMED_AT_ONCE + 2 * self._progression.reach + 2, kept=slice(0, 0))
        return self._evaluate()

    def step(self, state: Any) -> Status:
        """Take the next state, starting with that of step 0, and return the new status.

        The state is a mapping by name, or ``(signals,)`` in order. If this raises, the monitor stays as it was.
        """
        if self.samples >= self._most:
            raise StlGymError(f"The trace has ended at step {self._most - 1}. Call reset() to begin another.")
        row = self._row(state)
        if self._now:
            row = np.concatenate([self._latest[:, -1:] if self.samples else row, row], axis=1)
        margins = self._margins_alone(row) if self._margins.run(row) else self._margins.values[self._margin_rows]
        held, length = self.samples - self._base, self._buffer.shape[1]
        if held + self._progression.reach + 2 >= length:
            self._make_room(held, length)
        newest = self._buffer[0, self.samples - self._base]
        newest[: len(margins)], newest[len(margins)] = margins, math.inf  # the first mask: this step exists
        self.samples, self._latest = self.samples + 1, row
        return self._evaluate()

    def finish(self) -> Status:
        """End the trace here. Both bounds are then its exact robustness."""
        if self.horizon is not None and self.samples <= self.horizon:
            raise StlGymError(
                f"The trace cannot end after {self.samples} samples: the verdicts so far count on the horizon of "
                f"{self.horizon} steps. For a trace that may end early, give no horizon."
            )
        self._engine.check_length(self.samples)
        self._least = self._most = self.samples
        self._set_masks()
        return self._evaluate()

    def parts(self) -> list[Part]:
        """The live state of the formula and of each subformula, in reading order."""
        parts, latest = [], max(self.samples - 1, 0)
        for use, depth, inner in self._entries:
            if inner:
                lower, upper = self._bounds.of(self._invariant.inner[use.primitive], latest - self._base)
            else:
                lower, upper = self._summary.of(use.primitive)
            status = _status(lower, upper) if use.sign > 0 else _status(-upper, -lower)
            parts.append(Part(use.formula, depth, latest if inner else 0, status))
        return parts

    def _evaluate(self) -> Status:
        self._bounds.run(self._buffer)
        self._summary.run(self._bounds)
        self.status = _status(*self._summary.of(self._graph.root.primitive))
        return self.status

    def _margins_alone(self, row: np.ndarray) -> np.ndarray:
        """The margins where some have no value, which is an error only if the formula reads them at this step."""
        bounds = []
        for number in self._invariant.margins:
            if number not in self._lone_margins:
                self._lone_margins[number] = Timelines(self._graph, {number: (self._now, self._now)})
            margin, (first, last) = self._lone_margins[number], self._invariant.spans_read[number]
            fault = margin.run(row)
            if fault and first <= self.samples <= last:
                raise not_finite(fault[0], f"step {self.samples}", self._row.signals, row[0, -1])
            bounds.append(UNKNOWN if fault else (margin.at(number, self._now),) * 2)
        return np.ravel(bounds)

    def _make_room(self, held: int, length: int) -> None:
        if self._summing:
            try:
                self._residuals = self._progression.advance(self._residuals, self._bounds)
            except ResidualTooLargeError:
                self._summing = False
            else:
                self._base += _STEPS_SUMMED_AT_ONCE
                return self._rebuffer(length, kept=slice(_STEPS_SUMMED_AT_ONCE, held))
        return self._rebuffer(length + length // 2, kept=slice(0, held))

    def _rebuffer(self, length: int, kept: slice) -> None:
        inputs = len(self._invariant.margins) + len(self._invariant.masks)
        if length != self._buffer.shape[1]:
            require_memory("Monitoring this formula", 16 * length * inputs)
            self._bounds = Bounds(self._invariant, self._watched, length)
        rows, self._buffer = self._buffer[0, kept], np.empty((1, length, 2 * inputs))
        self._buffer[..., LOWER::2], self._buffer[..., UPPER::2] = UNKNOWN
        self._buffer[0, : len(rows), : rows.shape[1]] = rows
        self._set_masks()
        self._summary.prepare(self._residuals, self._bounds)

    def _set_masks(self) -> None:
        steps = self._base + np.arange(self._buffer.shape[1])[:, None]
        firsts, lasts = np.array(self._invariant.masks).T
        surely = (firsts <= steps) & (steps <= lasts)
        maybe = surely.copy()
        surely[-1], maybe[-1] = False, steps[-1] <= lasts  # the last row stands for all later steps too
        surely[:-1, :1], maybe[:, :1] = steps[:-1] < max(self._least, self.samples), steps < self._most
        masks = self._buffer[0, :, len(self._margin_rows) :]
        masks[:, LOWER::2], masks[:, UPPER::2] = (np.where(on, math.inf, -math.inf) for on in (surely, maybe))

"""The general path, for formulas that `obligations` cannot follow. A step's cost grows with their inner windows.

The recent steps are held in a buffer, followed by unknown ones, and `Bounds` runs on that. Older steps are summed
up in residuals, so the buffer's length depends on the formula alone.
"""

from collections.abc import Iterator

import numpy as np

from stl_gym.errors import StlGymError
from stl_gym.logic.monitor.bounds import UPPER, HeldSteps, TimeInvariant
from stl_gym.logic.monitor.residuals import Progression, ResidualBounds, ResidualTooLargeError
from stl_gym.logic.monitor.results import Failure

_STEPS_SUMMED_AT_ONCE = 64
_FURTHEST_REACH = 100_000


class Buffered:
    """Bounds on the leaves and connectives of ``graph``, in a trace of ``least`` to ``most`` samples."""

    def __init__(self, graph: TimeInvariant, least: int, most: int) -> None:
        self._graph, self._lengths = graph, (least, most)
        self._progression = Progression(graph, graph.leaves.values(), _STEPS_SUMMED_AT_ONCE)
        if (reach := self._progression.reach) > _FURTHEST_REACH:
            raise StlGymError(
                f"Windows inside other temporal operators look {reach:,} steps ahead; for a formula of this shape, a "
                f"monitor's limit is {_FURTHEST_REACH:,}. Leave such a window open, or judge the trace with check."
            )
        self._summary = ResidualBounds(graph)
        # Room for the steps that go next and those that they wait for, then for one that is wholly in the future.
        self._first = HeldSteps(graph, graph.leaves.values(), _STEPS_SUMMED_AT_ONCE + 2 * reach + 2)

    def reset(self) -> None:
        """Begin a new trace."""
        self._samples, self._summing, self._residuals = 0, not self._graph.looks_back, self._summary.first_residuals
        self._reported: set[int] = set()  # the steps held at which a body has failed
        self._failed: set[int] = set()  # conjuncts
        self._hold(self._first, 0, self._first.rows[:0])
        self._summary.run(self._held.run())

    def take(self, known: np.ndarray, ticks: object = None) -> list[Failure]:
        """Take the graph's inputs ``(samples, known)``, and return the new failures."""
        failures: list[Failure] = []
        for row in known:
            if self._samples - self._held.base + self._progression.reach + 2 >= self._held.length:
                self._make_room()
            self._held.put(self._samples, row)
            self._samples += 1
            failures += self._evaluate()
        return failures

    def finish(self) -> list[Failure]:
        """End the trace, and return the new failures."""
        self._held.restart(self._held.base, self.rows(), self._samples, self._samples)
        return list(self._evaluate())

    def of(self, primitive: int) -> tuple[float, float]:
        """The bounds on a leaf or a connective."""
        return self._summary.of(primitive)

    def rows(self) -> np.ndarray:
        """The steps held, which are all if the graph `looks_back`."""
        return self._held.rows[: self._samples - self._held.base]

    def _evaluate(self) -> Iterator[Failure]:
        bounds, base, now = self._held.run(), self._held.base, self._samples - 1
        self._summary.run(bounds)
        for number in self._graph.conjuncts:
            if (upper := self.of(number)[UPPER]) > 0:
                continue
            steps: list[int] = []
            if number in self._graph.bodies:
                uppers = bounds.values[bounds.rows[self._graph.bodies[number]][UPPER] :][: self._samples - base]
                steps = (base + np.flatnonzero(uppers < 0)).tolist()
                yield from ((step, now, uppers.item(step - base)) for step in steps if step not in self._reported)
                self._reported.update(steps)
            if not steps and number not in self._failed:
                yield now, now, upper
            self._failed.add(number)

    def _make_room(self) -> None:
        held, rows = self._held, self.rows()
        if self._summing:
            try:
                self._residuals = self._progression.advance(self._residuals, held.bounds)
            except ResidualTooLargeError:
                self._summing = False
            else:
                return self._hold(held, held.base + _STEPS_SUMMED_AT_ONCE, rows[_STEPS_SUMMED_AT_ONCE:])
        longer = HeldSteps(self._graph, self._graph.leaves.values(), held.length + held.length // 2)
        return self._hold(longer, held.base, rows)

    def _hold(self, held: HeldSteps, base: int, rows: np.ndarray) -> None:
        self._held, self._reported = held, {step for step in self._reported if step >= base}
        held.restart(base, rows, *self._lengths)
        self._summary.prepare(self._residuals, held.bounds)

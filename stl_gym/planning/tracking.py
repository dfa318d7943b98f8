"""Actions that follow a reference, for any vehicle. Unlike gradient ascent, this is as quick over 1,000 steps as 10."""

import numpy as np

from stl_gym.planning import tracking_kernels
from stl_gym.world.world import World

_WINDOW = 24  # steps
_LOST = 0.1  # the cost of a step, from which a window may be in a local minimum


class Tracker:
    """A *path* has a row for each sample: the state, then the action. The last action means nothing.

    Attributes:
        targets: for each entry of the path, the value to be near.
        weights: what the square of its miss costs.
    """

    def __init__(self, world: World, start: np.ndarray, samples: int) -> None:
        self._world, self.size = world, len(start)
        self.path = np.tile(np.concatenate([start, world.vehicle.rest_action]), (samples, 1))
        self.targets, self.weights = self.path.copy(), np.zeros_like(self.path)
        self._gains = np.zeros((samples, len(world.controls), self.size + 1))

    @property
    def states(self) -> np.ndarray:
        return self.path[:, : self.size]

    @property
    def actions(self) -> np.ndarray:
        return self.path[:-1, self.size :]

    def follow_in_windows(self, hinges: np.ndarray) -> None:
        """Solve a few steps at a time, as MPC does. From far off, a whole path would end in a local minimum."""
        for first in range(0, len(self.path) - 1, _WINDOW // 2):
            rows = slice(first, first + _WINDOW)
            self._gains[rows] = 0
            cost = self.improve(hinges, 10, rows)
            if cost > _LOST * _WINDOW:  # try again, a step at a time
                earlier = self.path[rows].copy()
                self.path[rows, self.size :] = self._world.vehicle.rest_action
                for step in range(first, min(first + _WINDOW, len(self.path)) - 1):
                    self._gains[rows] = 0
                    self.improve(hinges, 5, slice(step, step + 5))
                self._gains[rows] = 0
                if self.improve(hinges, 10, rows) > cost:
                    self.path[rows] = earlier
        self._gains[:] = 0

    def improve(self, hinges: np.ndarray, iterations: int, rows: slice = slice(None)) -> float:
        """Lower the cost, and return it.

        Args:
            hinges: ``(samples, hinges, inputs + 1)``: rows of ``a`` and ``b``, which cost ``max(0, b - a · row)²``.
            iterations: the most.
            rows: the part of the path to change.
        """
        (code, outputs, height), path, width = self._world.vehicle.tape, self.path[rows], self.path.shape[1]
        costs = self.targets[rows], self.weights[rows], hinges[rows]
        work = np.empty_like(path), *np.empty((3, width, width + 1)), np.empty((2 * height + self.size) * self.size)
        return tracking_kernels.improve(code, outputs, height, path, *costs, iterations, self._gains[rows], *work)

    def limit_hinges(self, stiffness: float) -> np.ndarray:
        """Hinges that keep the states other than the position a little inside their limits."""
        rows, width = [], self.path.shape[1]
        for column, (low, high) in enumerate(self._world.state_limits):
            if column not in self._world.position and high < np.inf:
                span, unit = max(high - low, 1e-9), np.eye(width)[column]
                # A limit at 0 is often where the vehicle rests.
                low, high = low + 0.02 * span * (low != 0) + 1e-4 * span, high - 0.02 * span * (high != 0)
                rows += [np.append(unit, low) * stiffness / span, np.append(-unit, -high) * stiffness / span]
        return np.tile(np.reshape(rows, (-1, width + 1)), (len(self.path), 1, 1))


def halted(world: World, start: np.ndarray, actions: np.ndarray, step: int) -> np.ndarray:
    """The same actions up to a step, and then such as bring the vehicle to rest where it is."""
    state, actions = world.simulate(start, actions[:step])[-1], actions.copy()
    actions[step:] = world.vehicle.rest_action
    if drift := np.ptp(world.simulate(state, actions[step:][:2])[:, world.position], axis=0).max():
        tracker = Tracker(world, state, len(actions) - step + 1)
        tracker.weights[:, world.position], tracker.weights[:, tracker.size :] = drift**-2, 0.02
        tracker.follow_in_windows(tracker.limit_hinges(30))
        actions[step:] = tracker.actions
    return actions

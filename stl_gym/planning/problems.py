"""What every solver is given, and what it returns."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from stl_gym.progress import Progress
from stl_gym.world.suite import Suite


@dataclass(frozen=True)
class Problems:
    """For each row: maximise the robustness of one formula of the suite, from one start."""

    suite: Suite
    index: np.ndarray  # (problems,)
    starts: np.ndarray  # (problems, states)
    given: np.ndarray | None = None  # (horizon, controls): actions to begin from

    def __len__(self) -> int:
        return len(self.index)

    def __getitem__(self, rows: np.ndarray | slice) -> "Problems":
        return Problems(self.suite, self.index[rows], self.starts[rows], self.given)

    def robustness(self, actions: np.ndarray) -> np.ndarray:
        """Exact, for actions of shape ``(problems, horizon, controls)``."""
        return self.suite.scorer.robustness(self.suite.world.simulate(self.starts, actions), self.index, None, actions)

    def smooth(self, actions: np.ndarray, beta: float) -> tuple[np.ndarray, np.ndarray]:
        """The smooth robustness, and its gradient by the actions."""
        states = self.suite.world.simulate(self.starts, actions)
        scores, by_states, direct = self.suite.scorer.gradients(states, self.index, beta, None, actions)
        by_actions = self.suite.world.vehicle.pull_back(states, actions, by_states)
        return scores, by_actions if direct is None else by_actions + direct

    def closeness(self, actions: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Minus half the weighted squared distance from a position at each step, and its gradient by the actions."""
        world = self.suite.world
        states = world.simulate(self.starts, actions)
        misses, by_states = targets - states[..., world.position], np.zeros_like(states)
        by_states[..., world.position] = pulls = weights[..., None] * misses
        return -(pulls * misses).sum(axis=(1, 2)) / 2, world.vehicle.pull_back(states, actions, by_states)

    def guesses(self, generator: np.random.Generator) -> np.ndarray:
        """Random first actions: a steady part, so that guesses fan out over the map, plus noise."""
        shape = len(self), self.suite.world.horizon, len(self.suite.world.controls)
        steady = generator.uniform(-0.2, 0.2, (shape[0], 1, shape[2]))
        return steady + generator.uniform(-0.3, 0.3, shape)


class Solution(NamedTuple):
    actions: np.ndarray  # (problems, horizon, controls), in [-1, 1]
    statuses: list[str]  # how the solver says that each ended


class Solver(Protocol):
    """A frozen dataclass of settings that can plan. `planner.SOLVERS` names each."""

    def solve(self, problems: Problems, generator: np.random.Generator, progress: Progress) -> Solution:
        """The best actions found for each problem. They are simulated and scored again, whatever it reports."""

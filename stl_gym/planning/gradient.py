"""Gradient ascent on smooth robustness, for all problems and several guesses at once."""

from dataclasses import dataclass

import numpy as np

from stl_gym.planning.adam import Adam
from stl_gym.planning.problems import Problems, Solution
from stl_gym.progress import Progress
from stl_gym.settings import Settings

_STEPS_A_BATCH = 400_000  # trajectories times horizon; bounds the memory


@dataclass(frozen=True)
class GradientSolver(Settings):
    """Projected Adam with a rising β. Half-way, only the best eighth of each problem's guesses goes on."""

    guesses: int = 0  # for each problem; 0 takes from 2 for a large suite to 64 for one formula
    iterations: int = 0  # 0 takes from 100 for a large suite to 400 for one formula
    learning_rate: float = 0.15
    beta_start: float = 2.0
    beta_end: float = 100.0
    retries: int = 2  # further rounds for unsatisfied problems, each with four times the guesses

    zero_allowed = frozenset({"guesses", "iterations", "retries"})

    def solve(self, problems: Problems, generator: np.random.Generator, progress: Progress) -> Solution:
        # A small job is bound by Python's overhead, so more search costs it little.
        guesses = self.guesses or int(np.clip(512 // len(problems), 2, 64))
        iterations = self.iterations or int(np.clip(10_000 // len(problems), 100, 400))
        actions, best = problems.guesses(generator), np.full(len(problems), -np.inf)
        pending = np.arange(len(problems))
        for _ in range(1 + self.retries):
            batch = max(_STEPS_A_BATCH // (guesses * problems.suite.world.horizon), 1)
            for first in range(0, len(pending), batch):
                progress("Planning", len(problems) - len(pending) + first, len(problems))
                rows = pending[first : first + batch]
                found, scores = self._search(problems[rows], guesses, iterations, generator)
                better = scores > best[rows]
                actions[rows[better]], best[rows[better]] = found[better], scores[better]
            pending, guesses = np.flatnonzero(best <= 0), 4 * guesses
        progress("Planning", len(problems), len(problems))
        return Solution(actions, ["finished"] * len(problems))

    def _search(
        self, problems: Problems, guesses: int, iterations: int, generator: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        suite, world = problems.suite, problems.suite.world
        tries = problems[np.repeat(np.arange(len(problems)), guesses)]
        actions = tries.guesses(generator)
        adam = Adam(actions, momentum=0.7, memory=0.95)

        def leaders(scores: np.ndarray, count: int) -> np.ndarray:
            by_problem = scores.reshape(len(problems), -1)
            ranks = np.argsort(-by_problem, axis=1, kind="stable")[:, :count]
            return (ranks + by_problem.shape[1] * np.arange(len(problems))[:, None]).ravel()

        for iteration, beta in enumerate(np.geomspace(self.beta_start, self.beta_end, iterations)):
            if iteration == iterations // 2:
                kept = leaders(tries.robustness(actions), max(guesses // 8, 1))
                tries, actions = tries[kept], actions[kept]
                adam.keep(kept)
            states = world.simulate(tries.starts, actions)
            gradient = world.pull_back(states, actions, suite.gradient(states, tries.index, beta)[1])
            actions += self.learning_rate * (1 - iteration / iterations) ** 3 * adam.direction(gradient)
            np.clip(actions, -1, 1, out=actions)
        scores = tries.robustness(actions)
        winners = leaders(scores, 1)
        return actions[winners], scores[winners]

"""Gradient ascent on smooth robustness, for all problems and several guesses at once."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from stl_gym.compiled.devices import Device, choose_device
from stl_gym.limits import require_memory
from stl_gym.optim.adam import Adam, falling_rates
from stl_gym.planning.backends import CompiledBackend, TensorBackend
from stl_gym.planning.hopping import hop
from stl_gym.planning.problems import Problems, Solution
from stl_gym.planning.waypoints import tours
from stl_gym.progress import Progress
from stl_gym.settings import Settings
from stl_gym.validation import Whole

# Sizes are in steps: trajectories times horizon.
_STEPS_A_BATCH = {"cpu": 400_000, "cuda": 4_000_000}  # bounds the memory
_STEPS_FOR_AN_ACCELERATOR = 1_000_000
_FEWEST_GUESSES_FOR_TOURS = 8
_MOST_PROBLEMS_HOPPED = 8  # all of a small job; of a large one, the unsatisfied ones that came nearest


@dataclass(frozen=True)
class GradientSolver(Settings):
    """Projected Adam with a rising β. Half-way, only the best eighth of each problem's guesses goes on."""

    guesses: Whole = 0  # for each problem; 0 takes from 2 for a large suite to 64 for one formula
    iterations: Whole = 0  # 0 takes from 100 for a large suite to 400 for one formula
    learning_rate: float = 0.15
    beta_start: float = 2.0  # both for regions 1 wide; see `Suite.margin_scale`
    beta_end: float = 100.0
    tours: bool = True  # with eight guesses or more, let three in four begin as tours of the goals
    retries: Whole = 2  # further rounds for unsatisfied problems, each with four times the guesses
    hops: Whole = 30  # the most rounds of basin hopping, which takes the place of retries in a small job
    search: bool = True  # among walls and over long horizons, let the global search go first
    device: Device = "auto"

    def solve(self, problems: Problems, generator: np.random.Generator, progress: Progress) -> Solution:
        """See `Solver`."""
        # A small job is bound by Python's overhead, so more search costs it little.
        guesses = self.guesses or int(np.clip(512 // len(problems), 2, 64))
        iterations = self.iterations or int(np.clip(10_000 // len(problems), 100, 400))
        actions, best = problems.guesses(generator), np.full(len(problems), -np.inf)
        pending, is_small = np.arange(len(problems)), self.hops and len(problems) <= _MOST_PROBLEMS_HOPPED
        for _ in range(1 if is_small else 1 + self.retries):
            steps = guesses * problems.suite.world.horizon
            require_memory("Planning with this many guesses", 100 * steps * len(problems.suite.world.vehicle.inputs))
            device = choose_device(self.device, len(pending) * steps >= _STEPS_FOR_AN_ACCELERATOR)
            device = "cpu" if problems.suite.scorer.derived.names else device  # only the CPU has kernels for these
            make_backend = CompiledBackend if device == "cpu" else partial(TensorBackend, device=device)
            batch = max(_STEPS_A_BATCH[device] // steps, 1)
            for first in range(0, len(pending), batch):
                progress("Planning", len(problems) - len(pending) + first, len(problems))
                rows = pending[first : first + batch]
                found, scores = self.ascend(problems[rows], guesses, iterations, generator, make_backend)
                better = scores > best[rows]
                actions[rows[better]], best[rows[better]] = found[better], scores[better]
            pending, guesses = np.flatnonzero(best <= 0), 4 * guesses
        nearest = pending[np.argsort(-best[pending], kind="stable")[:_MOST_PROBLEMS_HOPPED]]
        for row in range(len(problems)) if is_small else nearest if self.hops else ():
            actions[row] = hop(problems[row : row + 1], actions[row], self.hops, generator)
        progress("Planning", len(problems), len(problems))
        return Solution(actions, ["finished"] * len(problems))

    def ascend(
        self, problems: Problems, guesses: int, iterations: int, generator: np.random.Generator, make_backend: Any
    ) -> tuple[np.ndarray, np.ndarray]:
        """The best actions for each problem, with their exact robustness."""
        tries = problems[np.repeat(np.arange(len(problems)), guesses)]
        backend = make_backend(tries)
        actions = backend.send(self._first_actions(tries, guesses, generator))
        adam = Adam(actions, 0.7, 0.95)

        def leaders(scores: np.ndarray, count: int) -> np.ndarray:
            by_problem = scores.reshape(len(problems), -1)
            ranks = np.argsort(-by_problem, axis=1, kind="stable")[:, :count]
            return (ranks + by_problem.shape[1] * np.arange(len(problems))[:, None]).ravel()

        betas = (np.geomspace(self.beta_start, self.beta_end, iterations) / problems.suite.margin_scale).tolist()
        rates, half = falling_rates(self.learning_rate, iterations, 3), iterations // 2
        actions = adam.ascend(actions, lambda actions, step: backend.gradient(actions, betas[step]), rates[:half])
        adam.keep(kept := leaders(tries.robustness(backend.fetch(actions)), max(guesses // 8, 1)))
        tries, backend = tries[kept], make_backend(tries[kept])
        actions = adam.ascend(actions[kept], lambda actions, step: backend.gradient(actions, betas[step]), rates[half:])
        actions = backend.fetch(actions)
        scores = tries.robustness(actions)
        winners = leaders(scores, 1)
        return actions[winners], scores[winners]

    def _first_actions(self, tries: Problems, guesses: int, generator: np.random.Generator) -> np.ndarray:
        actions = tries.guesses(generator)
        if self.tours and guesses >= _FEWEST_GUESSES_FOR_TOURS:
            touring = np.flatnonzero(np.arange(len(tries)) % guesses >= guesses // 4)
            actions[touring] = tours(tries[touring], generator)
        return actions

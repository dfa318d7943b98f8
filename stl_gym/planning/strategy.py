"""Which planners work on a problem, in what order, and which of their plans wins."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from stl_gym.logic.engine import NotFiniteError
from stl_gym.optim.lbfgs import maximise
from stl_gym.planning.costs import Aim
from stl_gym.planning.gradient import GradientSolver
from stl_gym.planning.problems import Problems, Solution, Solver
from stl_gym.planning.refinement import refine
from stl_gym.planning.tracking import halted
from stl_gym.progress import Progress, silent
from stl_gym.world.diagnosis import find_collision

_SHORT_HORIZON = 40  # steps, up to which gradients alone do well on an open floor
_MOST_SEARCHED_ON_AN_OPEN_FLOOR = 8  # problems; more are quicker as one batch
_NEARLY = 0.97  # of the best robustness


def solve(
    problems: Problems, solver: Solver, aim: Aim, generator: np.random.Generator, progress: Progress
) -> tuple[Solution, list[str | None]]:
    """The plans, and for each problem that is proved impossible, the reason."""
    world, reasons = problems.suite.world, list[str | None]([None] * len(problems))
    is_long = world.horizon > _SHORT_HORIZON and len(problems) <= _MOST_SEARCHED_ON_AN_OPEN_FLOOR
    wants_search = getattr(solver, "search", True) and (world.has_walls or is_long or not aim.is_robustness)
    if not (wants_search or problems.given is not None or len(problems.suite) == 1):
        return solver.solve(problems, generator, progress), reasons
    if not (wants_search or problems.given is not None):
        solution = solver.solve(problems, generator, progress)
        for row in range(len(problems)) if len(problems) <= _MOST_SEARCHED_ON_AN_OPEN_FLOOR else ():
            job = _Job(problems[row : row + 1], solver, aim, generator)
            solution.actions[row], reasons[row] = job.finish(solution.actions[row]), job.impossible
        return solution, reasons
    actions, statuses = [], []
    for row in range(len(problems)):
        progress("Planning", row, len(problems))
        job = _Job(problems[row : row + 1], solver, aim, generator)
        actions.append(job.run(wants_search, progress if len(problems) == 1 else silent))
        statuses.append(job.status)
        reasons[row] = job.impossible
    progress("Planning", len(problems), len(problems))
    return Solution(np.array(actions), statuses), reasons


class _Job:
    """One problem, with the plans that are found for it."""

    def __init__(self, problem: Problems, solver: Solver, aim: Aim, generator: np.random.Generator) -> None:
        self._problem, self._solver, self._aim, self._generator = problem, solver, aim, generator
        self._world, self._plans = problem.suite.world, list[tuple[np.ndarray, float, bool]]()
        self.status = "finished"
        self.impossible: str | None = None

    def run(self, may_search: bool, progress: Progress) -> np.ndarray:
        """The user's guess, then the search, then gradients: each only if those before have failed."""
        problem, solver = self._problem, self._solver
        if problem.given is not None:
            self._add(problem.given)
            self._polish(problem.given)
        if may_search and not (self._is_met and self._aim.is_robustness):
            self._search()
        if self.impossible:
            return np.tile(self._world.vehicle.rest_action, (self._world.horizon, 1))
        if not isinstance(solver, GradientSolver):
            solution = solver.solve(
                replace(problem, given=self._best if self._plans else None), self._generator, progress
            )
            self._add(solution.actions[0])
            self.status = solution.statuses[0]
        elif not self._is_met:
            if may_search and self._world.horizon > _SHORT_HORIZON and self._world.has_walls:  # depth seldom pays
                solver = replace(solver, guesses=solver.guesses or 16, hops=0, retries=0)
            self._add(solver.solve(problem, self._generator, progress).actions[0])
            self._tidy()
        return self._best if self._is_met or not self._world.has_walls else self._safest

    def finish(self, actions: np.ndarray) -> np.ndarray:
        """After gradients alone."""
        self._add(actions)
        if isinstance(self._solver, GradientSolver):
            self._tidy()
            if not self._is_met and self._solver.search:
                self._search()
        return self._best

    def _search(self) -> None:
        from stl_gym.planning.search.impossibility import Proofs
        from stl_gym.planning.search.mission import Mission

        proofs = Proofs(self._problem.suite, self._problem.index[0], self._problem.starts[0])
        self.impossible = proofs.find(along_the_floor=False)
        with suppress(NotFiniteError):  # the search reads atoms all over the floor, where a plan may never go
            for actions, _ in () if self.impossible else Mission(self._problem, self._aim).plans():
                self._add(actions)
        if not (self._is_met or self.impossible):
            self.impossible = proofs.find(along_the_floor=True)
        if self._plans and not (self._is_met or self.impossible):
            self._polish(self._best)

    def _polish(self, actions: np.ndarray) -> None:
        """A local ascent on the real formula."""
        for beta in (10, 40, 150):
            smooth = partial(self._problem.smooth, beta=beta / self._problem.suite.margin_scale)
            self._add(actions := maximise(smooth, actions[None], 60)[0])

    def _tidy(self) -> None:
        """Gradients leave loops and detours wherever those cost no robustness."""
        costs = (0.02, 0.005) if self._aim.is_robustness else (0.02, 0.1, 0.3, 1.0)
        for cost in costs if self._is_met else ():
            self._add(refine(self._problem, self._best[None], 80, (20, 200), cost)[0])
        if self._is_met:  # by bisection, the earliest step from which it may as well rest
            actions, low, high = self._best, 0, self._world.horizon
            least = max(_NEARLY * max(score for _, score, _ in self._plans) * self._aim.is_robustness, self._aim.margin)
            while low < high - 1:
                self._add(halted(self._world, self._problem.starts[0], actions, step := (low + high) // 2))
                low, high = (low, step) if self._plans[-1][2] and self._plans[-1][1] >= least else (step, high)

    def _add(self, actions: np.ndarray) -> None:
        problem = self._problem
        states = self._world.simulate(problem.starts, actions[None])
        score, is_satisfied = problem.suite.scorer.judge(states, problem.index, actions[None])
        self._plans.append((actions, float(score[0]), bool(is_satisfied[0] and score[0] >= self._aim.margin)))

    @property
    def _is_met(self) -> bool:
        return any(is_met for _, _, is_met in self._plans)

    @property
    def _safest(self) -> np.ndarray:
        """Of plans that all fall short, the most robust that hits nothing; or else one that halts at once."""
        start = self._problem.starts[0]
        for actions, _, _ in sorted(self._plans, key=lambda plan: -plan[1]):
            if not find_collision(self._world, self._world.simulate(start, actions)):
                return actions
        return halted(self._world, start, actions, 0)

    @property
    def _best(self) -> np.ndarray:
        """The cheapest that is robust enough, or else the most robust."""
        actions, highest, _ = max(self._plans, key=lambda plan: plan[1])
        least = _NEARLY * highest if self._aim.is_robustness else 0
        good = [each for each, score, is_met in self._plans if is_met and score >= least]
        cost = partial(self._aim.cost, self._world)
        return min(good, key=lambda x: cost(self._world.simulate(self._problem.starts[0], x), x), default=actions)

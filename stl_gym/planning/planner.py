"""One interface to both solvers."""

import re
import time
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from stl_gym.errors import StlGymError, require_known
from stl_gym.files import exists
from stl_gym.logic.engine import generated_traces
from stl_gym.logic.formula import Formula
from stl_gym.logic.rules import Rules
from stl_gym.planning.gradient import GradientSolver
from stl_gym.planning.ipopt import IpoptSolver
from stl_gym.planning.problems import Problems, Solver
from stl_gym.progress import Progress, silent
from stl_gym.seeds import stream
from stl_gym.settings import changed
from stl_gym.world.suite import SUITE_NAMES, Suite, SuiteLike
from stl_gym.world.trajectory import Trajectories
from stl_gym.world.world import WorldLike

SOLVERS: dict[str, Solver] = {"gradient": GradientSolver(), "ipopt": IpoptSolver()}


@dataclass(frozen=True, eq=False)
class Plans(Trajectories):
    statuses: np.ndarray  # (formulas, starts): how the solver says that each plan ended
    seconds: float

    @property
    def crossing(self) -> np.ndarray:
        """Which plans are satisfied only because their rules ignore the path between the samples."""
        suite = Suite.load(self.suite, rules=Rules.STRICT if self.rules.duties else Rules.FORGIVING)
        return self.satisfied & ~Trajectories.score(suite, self.states, self.actions).satisfied

    @property
    def status_counts(self) -> dict[str, int]:
        return Counter(self.statuses.ravel().tolist())


def plan(task: Formula | SuiteLike, world: WorldLike | None = None, *, rules: str | None = None, **options: Any) -> Any:
    """Optimise a trajectory for one formula (giving a `Trajectory`) or for a whole suite (giving `Plans`).

    ``rules`` are as for `Suite.load`, and the other options are those of `plan_suite`.
    """
    names_a_suite = isinstance(task, str) and (
        task in SUITE_NAMES or exists(task) or re.fullmatch(r"\S+\.[a-z]+", task)
    )
    if isinstance(task, Formula | str) and not names_a_suite:
        if options.get("starts", 1) != 1:
            raise StlGymError("For several starts, give the formula in a list.")
        return plan_suite(Suite.load([task], world, rules), **options).of(0)[0]
    return plan_suite(Suite.load(task, world, rules), **options)  # type: ignore[arg-type]


@generated_traces("the planner's")
def plan_suite(
    suite: Suite,
    *,
    solver: str = "gradient",
    starts: int = 1,
    start: ArrayLike | None = None,
    seed: int = 0,
    progress: Progress = silent,
    **settings: Any,
) -> Plans:
    """Plan each formula from ``starts`` random starts, or from the given ``start``.

    ``start`` is one state or an array ``(formulas, starts, states)``. ``settings`` change fields of
    `GradientSolver` or `IpoptSolver`.
    """
    began, world = time.perf_counter(), suite.world
    require_known("solver", solver, SOLVERS)
    suite.check_drivable()
    generator = stream(seed, "planning")
    origins = suite.draw_starts(generator, starts, start)
    problems = Problems(suite, np.repeat(np.arange(len(suite)), starts), origins.reshape(-1, origins.shape[-1]))
    solution = changed(SOLVERS[solver], settings).solve(problems, generator, progress)  # type: ignore[type-var]
    actions = solution.actions.reshape(len(suite), starts, *solution.actions.shape[1:])
    scored = Trajectories.score(suite, world.simulate(origins, actions), actions)
    statuses = np.array(solution.statuses).reshape(len(suite), starts)
    return Plans(**vars(scored), statuses=statuses, seconds=time.perf_counter() - began)

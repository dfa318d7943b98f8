"""One interface to both solvers."""

import re
import time
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from stl_gym.arrays import as_numbers
from stl_gym.errors import StlGymError, require_known
from stl_gym.files import exists
from stl_gym.logic.engine import generated_traces
from stl_gym.logic.formula import Formula
from stl_gym.logic.rules import Rules
from stl_gym.planning import strategy
from stl_gym.planning.costs import Aim
from stl_gym.planning.gradient import GradientSolver
from stl_gym.planning.ipopt import IpoptSolver
from stl_gym.planning.problems import Problems, Solver
from stl_gym.progress import Progress, silent
from stl_gym.seeds import stream
from stl_gym.settings import changed
from stl_gym.world.suite import SUITE_NAMES, Suite, SuiteLike
from stl_gym.world.trajectory import Trajectories, Trajectory
from stl_gym.world.world import World, WorldLike

SOLVERS: dict[str, Solver] = {"gradient": GradientSolver(), "ipopt": IpoptSolver()}


@dataclass(frozen=True, eq=False)
class Plans(Trajectories):
    statuses: np.ndarray  # (formulas, starts): how the solver says that each plan ended
    seconds: float
    impossible: np.ndarray  # (formulas, starts): why no plan exists where that is proved, or else None

    def of(self, index: int) -> list[Trajectory]:
        """The plans for the formula at this position. One that fails says whether any other could succeed."""
        plans = zip(super().of(index), self.impossible[index], strict=True)
        return [replace(each, is_plan=True, impossible=reason) for each, reason in plans]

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
    minimize: str | None = None,
    margin: float | None = None,
    guess: ArrayLike | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> Plans:
    """Plan each formula from ``starts`` random starts, or from the given ``start``.

    ``start`` is one state or an array ``(formulas, starts, states)``. ``settings`` change fields of
    `GradientSolver` or `IpoptSolver`.

    By default a plan has nearly the best robustness. To ``minimize`` "time", "length" or "effort" gives the cheapest
    whose robustness is at least ``margin``, and a margin alone gives the shortest. ``guess`` is a plan to begin from:
    controls ``(steps, controls)`` in the world's own units, after which the vehicle rests.
    """
    began, world = time.perf_counter(), suite.world
    require_known("solver", solver, SOLVERS)
    suite.check_drivable()
    generator = stream(seed, "planning")
    origins = suite.draw_starts(generator, starts, start)
    aim = Aim(minimize) if margin is None else Aim(minimize or "length", margin)
    index, given = np.repeat(np.arange(len(suite)), starts), None if guess is None else _as_actions(guess, world)
    problems = Problems(suite, index, origins.reshape(-1, origins.shape[-1]), given)
    solution, reasons = strategy.solve(problems, changed(SOLVERS[solver], settings), aim, generator, progress)  # type: ignore[type-var]
    actions = solution.actions.reshape(len(suite), starts, *solution.actions.shape[1:])
    scored = Trajectories.score(suite, world.simulate(origins, actions), actions)
    statuses = np.array(solution.statuses).reshape(len(suite), starts)
    impossible = np.array(reasons, object).reshape(statuses.shape)
    return Plans(**vars(scored), statuses=statuses, seconds=time.perf_counter() - began, impossible=impossible)


def _as_actions(guess: ArrayLike, world: World) -> np.ndarray:
    controls, (low, high) = as_numbers(guess, "The guess"), np.array(list(world.controls.values())).T
    if controls.shape[1:] != low.shape or len(controls) > world.horizon or not np.isfinite(controls).all():
        raise StlGymError(
            f"The guess must be finite controls of shape (at most {world.horizon} steps, {len(low)}), "
            f"with the columns {', '.join(world.controls)}. The shape given is {controls.shape}."
        )
    actions = np.tile(world.vehicle.rest_action, (world.horizon, 1))
    actions[: len(controls)] = ((2 * controls - low - high) / np.where(high > low, high - low, 1)).clip(-1, 1)
    return actions

"""Drive one formula."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from stl_gym.agents.driving import Driver
from stl_gym.agents.loading import load, resolve_all
from stl_gym.embeddings.program.vectors import NoProgramError, program_vectors
from stl_gym.errors import StlGymError
from stl_gym.logic.engine import one_verdict
from stl_gym.logic.formula import Formula
from stl_gym.planning.planner import plan_suite
from stl_gym.planning.problems import Problems
from stl_gym.planning.refinement import refine
from stl_gym.progress import Progress, silent
from stl_gym.seeds import stream
from stl_gym.world.suite import Suite
from stl_gym.world.trajectory import Trajectories, Trajectory
from stl_gym.world.world import World, WorldLike

_shipped = cache(load)


class Drives(dict[str, list[Trajectory]]):
    """Trajectories under the name of who drove them. If there is just one, its verdict is the truth value."""

    def __bool__(self) -> bool:
        verdicts = [trajectory.satisfied for group in self.values() for trajectory in group]
        return one_verdict(verdicts[0] if len(verdicts) == 1 else verdicts)


def run(
    formula: str | Formula,
    agent: Any = None,
    world: WorldLike | None = None,
    *,
    start: ArrayLike | None = None,
    starts: int = 1,
    seed: int = 0,
    rules: str | None = None,
    minimize: str | None = None,
    margin: float | None = None,
    guess: ArrayLike | None = None,
    progress: Progress = silent,
) -> Drives:
    """The trajectories from ``starts`` random starts or from the given ``start``, under the name of who drove.

    ``agent`` may be a list of several. Without one, the first of these that satisfies the formula drives:
    ``stl2vec``, if it was trained on it; ``generalist``; ``generalist+planner``, which refines the generalist's
    attempt; ``planner``, or where there is noise ``replanner``. If none does, the best attempt is returned.
    The ``rules`` are the strict ones by default.

    ``minimize``, ``margin`` and ``guess`` are as for `plan`. With any of them, the planner alone drives.
    """

    def origins_for(suite: Suite) -> np.ndarray:
        return suite.draw_starts(stream(seed, "evaluation"), starts, start)

    given = {"minimize": minimize, "margin": margin, "guess": guess}
    wishes: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    if agent is not None:
        if wishes:
            raise StlGymError(f"Only the planner takes {' and '.join(wishes)}, so give no agent.")
        drivers = (Driver(name, each, [formula], world, rules) for name, each in resolve_all(agent, seed).items())
        return Drives({driver.name: _drive(driver, origins_for(driver.suite), seed).of(0) for driver in drivers})
    suite, attempts = Suite.load([formula], world, rules), {}
    suite.check_drivable()
    if wishes:
        plans = plan_suite(suite, start=origins_for(suite), starts=starts, seed=seed, progress=progress, **wishes)
        return Drives(planner=plans.of(0))
    for name, attempt in _attempts(suite, origins_for(suite), seed, progress):
        attempts[name] = attempt
        if attempt.satisfied.all():
            break
    best = max(attempts, key=lambda name: (attempts[name].share_satisfied, attempts[name].mean_robustness))
    driven = attempts[best].of(0)
    if "planner" in attempts:  # what it found out about the task holds whoever came nearest
        pairs = zip(driven, attempts["planner"].of(0), strict=True)
        driven = [replace(each, is_plan=True, impossible=plan.impossible) for each, plan in pairs]
    return Drives({best: driven})


def _attempts(suite: Suite, origins: np.ndarray, seed: int, progress: Progress) -> Iterator[tuple[str, Trajectories]]:
    """The quickest first."""
    world, paper = suite.world, World.load("paper")
    if world == paper and _shipped("stl2vec").suite.find(suite[0]) is not None:
        yield "stl2vec", _drive(Driver("stl2vec", _shipped("stl2vec"), suite), origins, seed)
    if not world.has_walls and world.has_map_of(paper):
        with suppress(NoProgramError):
            program_vectors(suite)  # before the agent is loaded, which takes torch
            yield "generalist", (own := _drive(Driver("generalist", _shipped("generalist"), suite), origins, seed))
            if not world.noise:
                yield "generalist+planner", _refined(own)
    if world.noise:
        yield "replanner", _drive(Driver("replanner", load("replanner", seed=seed), suite), origins, seed)
    else:
        yield "planner", plan_suite(suite, start=origins, starts=origins.shape[1], seed=seed, progress=progress)


def _drive(driver: Driver, origins: np.ndarray, seed: int) -> Trajectories:
    return driver.drive(origins, noise=stream(seed, "noise", 1))


def _refined(attempt: Trajectories) -> Trajectories:
    suite, starts = attempt.suite, attempt.states[0, :, 0]
    problems = Problems(suite, np.zeros(len(starts), int), starts)
    refined = refine(problems, attempt.actions[0], iterations=150)
    is_better = problems.robustness(refined) > attempt.robustness[0]
    actions = np.where(is_better[:, None, None], refined, attempt.actions)
    return Trajectories.score(suite, suite.world.simulate(starts, actions), actions)

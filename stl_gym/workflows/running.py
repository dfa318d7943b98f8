"""Drive one formula."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from stl_gym.agents.driving import Driver
from stl_gym.agents.loading import load, resolve_all
from stl_gym.logic.formula import Formula
from stl_gym.planning.planner import plan_suite
from stl_gym.seeds import stream
from stl_gym.world.suite import Suite, WorldLike
from stl_gym.world.trajectory import Trajectory


def run(
    formula: str | Formula,
    agent: Any = None,
    world: WorldLike | None = None,
    *,
    start: ArrayLike | None = None,
    starts: int = 1,
    seed: int = 0,
) -> dict[str, list[Trajectory]]:
    """The trajectories from ``starts`` random starts or from the given ``start``, under the name of who drove.

    ``agent`` may be a list of several. Without one, the shipped ``stl2vec`` tries first, and the planner takes
    over if it falls short.
    """

    def origins_for(suite: Suite) -> np.ndarray:
        return suite.draw_starts(stream(seed, "evaluation"), starts, start)

    if agent is not None:
        drivers = (Driver(name, each, [formula], world) for name, each in resolve_all(agent, seed).items())
        return {driver.name: driver.drive(origins_for(driver.suite)).of(0) for driver in drivers}
    suite, shipped = Suite.load([formula], world), load("stl2vec")
    origins, attempts = origins_for(suite), {}
    if suite.world == shipped.suite.world:
        attempts[shipped.name] = Driver(shipped.name, shipped, suite).drive(origins)
    if not any(attempt.satisfied.all() for attempt in attempts.values()):
        attempts["planner"] = plan_suite(suite, start=origins, starts=starts, seed=seed)
    best = max(attempts, key=lambda name: (attempts[name].share_satisfied, attempts[name].mean_robustness))
    return {best: attempts[best].of(0)}

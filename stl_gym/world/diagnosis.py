"""What a trajectory's verdict leaves unsaid: where it fails, and what it passes through between the samples."""

from typing import NamedTuple

import numpy as np

from stl_gym.logic.analysis import region_roles, rewrite, signals_read
from stl_gym.logic.engine import Engine
from stl_gym.logic.explanation import Explanation
from stl_gym.logic.expression import Signal
from stl_gym.logic.formula import And, Comparison, ExclusiveUntil, Formula, Region, WeakUntil
from stl_gym.world.suite import Suite
from stl_gym.world.trajectory import Trajectory


class Failure(NamedTuple):
    subformula: Formula
    step: int | None  # the sample that decides its robustness; None if no state does


class Crossing(NamedTuple):
    region: str
    step: int  # the straight path from this sample to the next passes through the region


def find_failure(trajectory: Trajectory) -> Failure | None:
    """The conjunct that is violated most, or None if the trajectory is satisfied."""
    if trajectory.satisfied:
        return None
    suite = Suite([trajectory.formula], trajectory.world)
    reasons = Explanation(suite, trajectory.states).reasons
    conjunct, last = reasons[isinstance(trajectory.formula, And)], reasons[-1]
    by_a_state = isinstance(last.subformula, Comparison | Region) and signals_read(last.subformula, suite.regions)
    return Failure(conjunct.subformula, last.step if by_a_state else None)


def find_crossings(trajectory: Trajectory) -> list[Crossing]:
    """Where a satisfied trajectory cuts through a region at a time when the formula forbids it."""
    world, crossings = trajectory.world, []
    points = trajectory.states[:, world.position]
    for name in sorted(region_roles(trajectory.formula).forbidden & set(world.regions) if trajectory.satisfied else ()):
        if (entered := world.regions[name].is_entered(points[:-1], points[1:])).any():
            margins = world.region_engine.robustness(trajectory.states[:, None], list(world.regions).index(name))
            for step in np.flatnonzero(entered & (margins[:-1] <= 0) & (margins[1:] <= 0)).tolist():
                if _is_forbidden_around(trajectory, name, margins, step):
                    crossings.append(Crossing(name, step))
    return sorted(crossings, key=lambda crossing: crossing.step)


def _is_forbidden_around(trajectory: Trajectory, region: str, margins: np.ndarray, step: int) -> bool:
    """Whether being inside would violate the formula at both ends of the step, each with all else as it was."""
    world, column = trajectory.world, f"margin of {region}"
    conditions = world.conditions | {region: Comparison(Signal(column), ">", 0)}  # type: ignore[arg-type]
    supposed = np.tile(np.column_stack([trajectory.states, margins]), (3, 1, 1))
    supposed[[1, 2], [step, step + 1], -1] = 1

    def inclusive(part: Formula) -> Formula:
        """The way to the step that ends an until is still under its ban, even if that step is not."""
        match part:
            case ExclusiveUntil(left, right, interval) if region in region_roles(left).forbidden:
                return ExclusiveUntil(left, right & ~Region(region), interval)
            case WeakUntil(left, right) if region in region_roles(left).forbidden:
                return WeakUntil(left, right & ~Region(region))
        return part

    readings = [trajectory.formula, rewrite(trajectory.formula, inclusive)]
    as_it_was, *inside = Engine(readings, [*world.dynamics.states, column], conditions).judge(supposed).satisfied
    return bool((as_it_was & ~inside[0] & ~inside[1]).any())

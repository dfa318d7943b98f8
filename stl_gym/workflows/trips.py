"""A trajectory in a few figures, and as a table that `check` reads."""

import csv
import io
from typing import NamedTuple

import numpy as np

from stl_gym.files import PathLike, write_file
from stl_gym.logic.formula import Region
from stl_gym.world.suite import Suite
from stl_gym.world.trajectory import Trajectory

_AT_REST = 0.01  # of the longest step


class Trip(NamedTuple):
    """Lengths are in the world's units, and times in seconds."""

    length: float
    rest_time: float | None  # from when the vehicle stays in place; None if it moves in the last step
    clearance: float | None  # the least gap between its body and an obstacle; None if there are none
    arrivals: dict[str, float | None]  # each goal's first sample inside, in order of time; None if it has none

    @staticmethod
    def of(trajectory: Trajectory) -> "Trip":
        """The figures of a ``trajectory``."""
        world, seconds = trajectory.world, _seconds(trajectory)
        places, obstacles = trajectory.states[:, world.position], world.floor.obstacles
        steps = np.hypot(*np.diff(places, axis=0).T)
        rests_from = np.flatnonzero(steps > _AT_REST * steps.max()).max(initial=-1) + 1
        return Trip(
            float(steps.sum()),
            float(seconds[rests_from]) if rests_from < len(steps) else None,
            float(obstacles.along(places, seconds).distances.min() - world.radius) if obstacles else None,
            _arrivals(trajectory),
        )


def save_csv(trajectory: Trajectory, path: PathLike) -> None:
    """Write a row for each sample: the time in seconds, the state, and the control of the step that leaves it.

    The last row repeats the last control, which is how formulas that name controls are scored.
    """
    names, controls, text = trajectory.world.vehicle.inputs, trajectory.controls, io.StringIO()
    rows = np.column_stack([_seconds(trajectory), trajectory.states, np.concatenate([controls, controls[-1:]])])
    clock = "Time (s)" if "time" in names else "time"
    csv.writer(text, lineterminator="\n").writerows([[clock, *names], *rows.tolist()])
    write_file(path, text.getvalue())


def _seconds(trajectory: Trajectory) -> np.ndarray:
    """Rounded, since three steps of 0.1 s make 0.30000000000000004."""
    return np.array([float(f"{step * trajectory.world.dt:.15g}") for step in range(len(trajectory.states))])


def _arrivals(trajectory: Trajectory) -> dict[str, float | None]:
    world, seconds = trajectory.world, _seconds(trajectory)
    goals = Suite([trajectory.formula], world).roles[0].goals
    if not (names := [name for name in world.regions if name in goals]):
        return {}
    regions = Suite(map(Region, names), world, rules="classic")
    samples = regions.traces(trajectory.states, trajectory.actions)[0][:, None]  # each as a trace of its own
    firsts = [np.append(seconds[regions.judge(samples, k).satisfied], np.inf)[0] for k in range(len(names))]
    return {names[k]: float(firsts[k]) if firsts[k] < np.inf else None for k in np.argsort(firsts, kind="stable")}

"""Proofs that no plan exists. Each errs on the side of the vehicle: it has more room and more speed than in truth."""

import math
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import shapely
from scipy.sparse.csgraph import dijkstra

from stl_gym.logic import formula as f
from stl_gym.logic.analysis.structure import conjuncts
from stl_gym.planning.search.obligations import NEVER, Kind, Part, Task
from stl_gym.world.shapes import Disc, Shape
from stl_gym.world.suite import Suite

_MOST_CORNERS = 600  # for distances along the floor, whose cost is their square


class Proofs:
    """For one formula of a suite, from one start."""

    def __init__(self, suite: Suite, index: int, start: np.ndarray) -> None:
        self._world, self._start, self._here = suite.world, start, shapely.Point(start[suite.world.position])
        formula = self._world.floor.without_groups(suite[index])
        self._task = Task(formula, self._world.horizon, suite.rules.duties)
        always = (x.operand for x in conjuncts(formula) if isinstance(x, f.Always) and not x.interval)
        bans = (x.operand for body in always for x in conjuncts(body) if isinstance(x, f.Not))
        names = (
            x.name
            for ban in bans
            for x in (ban.operands if isinstance(ban, f.Or) else [ban])
            if isinstance(x, f.Region)
        )
        self._banned = [name for name in names if name in self._world.regions and suite.rules.whole_path]

    def find(self, along_the_floor: bool) -> str | None:
        """Why the task is impossible, or None if that is not proved. Straight lines are quicker than the floor."""
        for name in self._banned:
            if not (shape := self._world.regions[name]).path and _polygon(shape, 1).buffer(self._world.radius).contains(
                self._here
            ):
                return f"The task is impossible: the vehicle starts in {f.Region(name)}, which it must always avoid."
        reason = self._of_part(self._task.root, 0, along_the_floor)
        return reason and f"The task is impossible: {reason}."

    def _of_part(self, part: Part, latest: int, on_floor: bool) -> str | None:
        """Why a part cannot hold at any step up to ``latest``."""
        if part.kind is Kind.CONDITION:
            return self._of_condition(self._task.conditions[part.condition], latest, on_floor)
        if part.kind in (Kind.ALL, Kind.ANY):
            return _joined([self._of_part(x, latest, on_floor) for x in part.operands], part.kind is Kind.ALL)
        (first, last), (left, right) = part.interval or (0, self._task.horizon), part.operands
        if part.kind is Kind.UNTIL and not (part.is_forgiven and latest + last > self._task.horizon):
            return self._of_part(right, min(latest + last, self._task.horizon), on_floor)
        if left is NEVER and latest + first <= self._task.horizon:
            return self._of_part(right, latest + first, on_floor)
        return None

    def _of_condition(self, condition: f.Formula, latest: int, on_floor: bool) -> str | None:
        if isinstance(condition, f.Junction):
            reasons = [self._of_condition(each, latest, on_floor) for each in condition.operands]
            return _joined(reasons, isinstance(condition, f.And))
        if (
            not isinstance(condition, f.Region)
            or (shape := self._world.regions.get(condition.name)) is None
            or shape.path
        ):
            return None
        goal, name = _polygon(shape, 1.001), str(condition)
        distance, how = self._here.distance(goal), "away"
        if on_floor:
            if not self._floor.intersects(goal):
                return f"{name} is sealed off from the start, for a vehicle of radius {self._world.radius:g}"
            distance, how = max(distance, self._along_the_floor(goal)), "away along the floor"
        if distance > (reach := self._reach[latest]) * (1 + 1e-9):
            return f"{name} is at least {distance:.3g} {how}, and by step {latest} the vehicle can go only {reach:.3g}"
        return None

    @cached_property
    def _reach(self) -> np.ndarray:
        """The longest path up to each step. A built-in vehicle is fastest under steady, extreme controls."""
        world = self._world
        if not world.dynamics.vehicle:
            return np.full(world.horizon + 1, math.inf)
        extremes = np.array(list(product((-1.0, 1.0), repeat=len(world.controls))))
        states = world.simulate(self._start, np.repeat(extremes[:, None], world.horizon, axis=1))
        speeds = np.linalg.norm(np.diff(states[..., world.position], axis=1), axis=2).max(axis=0)
        rates = [name for name in ("v", "vx", "vy") if name in world.dynamics.states]
        limit = (
            math.hypot(*(max(map(abs, world.limits.get(name, [math.inf]))) for name in rates)) if rates else math.inf
        )
        return np.append(0, speeds.clip(max=world.dt * limit).cumsum())

    @cached_property
    def _floor(self) -> Any:
        """All that the vehicle's centre can get to."""
        world = self._world
        shapes = [*world.obstacles.values(), *(world.regions[name] for name in self._banned)]
        solids = [_polygon(shape, 1) for shape in shapes if not shape.path]
        solids += list(shapely.box(*world.map.boxes()[:, [0, 2, 1, 3]].T)) if world.map else []
        walls = shapely.union_all(solids).buffer(world.radius, quad_segs=3)  # inside the true arcs
        corners = np.vstack([np.reshape(world.extent, (2, 2)).T, world.floor.corners, self._here.coords])
        room = 1 + 2 * world.radius + np.ptp(corners, axis=0).max()
        low, high = world.state_limits[world.position].T
        box = shapely.box(*np.maximum(corners.min(axis=0) - room, low), *np.minimum(corners.max(axis=0) + room, high))
        parts = shapely.get_parts(box - walls)
        floor = shapely.union_all(parts[shapely.dwithin(parts, self._here, 1e-9 * room)])
        shapely.prepare(floor)
        return floor

    @cached_property
    def _corner_distances(self) -> tuple[np.ndarray, np.ndarray]:
        """The start and the floor's corners, and the length of the shortest way to each; none if they are too many."""
        corners = np.unique(shapely.get_coordinates(self._floor), axis=0)
        if len(corners) > _MOST_CORNERS:
            return corners[:0], np.empty(0)
        corners = np.vstack([self._here.coords, corners])
        pairs, lengths = np.column_stack(np.triu_indices(len(corners), 1)), np.zeros((len(corners),) * 2)
        lines, room = shapely.linestrings(corners[pairs]), self._floor.buffer(1e-9 * self._floor.length, quad_segs=1)
        shapely.prepare(room)
        lengths[tuple(pairs.T)] = shapely.length(lines) * shapely.covers(room, lines)
        return corners, dijkstra(lengths, directed=False, indices=0)

    def _along_the_floor(self, goal: Any) -> float:
        """A lower bound: the way to the middle of the goal, less the farthest that any of it is from there."""
        (corners, distances), middle, hull = self._corner_distances, goal.centroid, goal.convex_hull
        if not len(corners) or not self._floor.covers(hull):
            return 0.0
        lines = shapely.linestrings(np.stack([corners, np.broadcast_to(middle.coords, corners.shape)], axis=1))
        ways = (distances + shapely.length(lines))[shapely.covers(self._floor.buffer(1e-9 * self._floor.length), lines)]
        return float(ways.min()) - shapely.hausdorff_distance(middle, hull) if np.isfinite(ways).any() else 0.0


def _polygon(shape: Shape, scale: float) -> Any:
    """A disc's outline lies inside it, unless it is scaled up."""
    return shapely.Polygon(
        (Disc(shape.x, shape.y, scale * shape.radius) if isinstance(shape, Disc) else shape).outline()
    )


def _joined(reasons: list[str | None], needs_all: bool) -> str | None:
    if needs_all:
        return next(filter(None, reasons), None)
    return "; ".join(dict.fromkeys(filter(None, reasons))) if reasons and all(reasons) else None

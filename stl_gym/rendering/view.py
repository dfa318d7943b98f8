"""Which part of the plane a picture shows, and the ticks on its axes."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from stl_gym.world.world import World

_MARGIN = 0.07  # of the longer side; room for a label above the topmost region
_FLATTEST = 0.4  # the least ratio of the shorter side to the longer
_PROBE_STEPS = 10
_LONGEST_TICK = 6  # characters


class View(NamedTuple):
    """A rectangle in the world's coordinates."""

    left: float
    right: float
    bottom: float
    top: float

    @property
    def size(self) -> np.ndarray:
        """The width and the height, of shape ``(2,)``."""
        return np.array([self.right - self.left, self.top - self.bottom])

    @property
    def centre(self) -> np.ndarray:
        """The middle (x, y), of shape ``(2,)``."""
        return np.array([self.left + self.right, self.bottom + self.top]) / 2

    def resized(self, size: np.ndarray) -> "View":
        """A view with the same centre and the given ``(2,)`` size."""
        (left, bottom), (right, top) = (self.centre - size / 2).tolist(), (self.centre + size / 2).tolist()
        return View(left, right, bottom, top)

    def square(self) -> "View":
        """The smallest square view around this one."""
        return self.resized(np.full(2, self.size.max()))


def positions(world: World, states: np.ndarray) -> np.ndarray:
    """The ``(..., 2)`` places on the map of states ``(..., states)``."""
    return states[..., world.position]


def view_of(world: World, visited: np.ndarray | None = None) -> View:
    """A view of the map and of the ``(n, 2)`` places visited, as far as they leave the map readable."""
    points = _corners(world)
    if not (world.regions or world.floor.obstacles or world.limits.keys() >= {"x", "y"}):
        points = np.concatenate([points, _within_reach(world) if visited is None else visited])
    elif visited is not None:
        slack = np.ptp(points, axis=0).max() / 2
        points = np.concatenate([points, np.clip(visited, points[0] - slack, points[1] + slack)])
    (left, bottom), (right, top) = points.min(axis=0), points.max(axis=0)
    tight = View(left, right, bottom, top)
    # Far from the origin, a view must be wide enough for floats to tell its sides apart.
    longer = max(tight.size.max() or 1.0, 1e-12 * np.abs(points).max())
    return tight.resized(np.maximum(tight.size, _FLATTEST * longer) + 2 * _MARGIN * longer)


def _corners(world: World) -> np.ndarray:
    """The lower and the upper corner of the world's extent, less the unexplored border that many maps have."""
    corners = np.reshape(world.extent, (2, 2)).T
    if world.map is None:
        return corners
    free = [np.flatnonzero(~world.map.blocked.all(axis=axis))[[0, -1]] + [0, 1] for axis in (0, 1)]
    floor = np.transpose(free) * world.map.resolution + world.map.origin
    points = np.concatenate([floor, replace(world.floor, occupancy=None).corners])
    return np.clip([points.min(axis=0), points.max(axis=0)], *corners)


def _within_reach(world: World) -> np.ndarray:
    """Places that steady controls soon lead to: the only hint of scale in a world without regions."""
    each = np.eye(len(world.controls))
    steady = np.concatenate([each, -each, np.ones_like(each[:1]), -np.ones_like(each[:1])])
    actions = np.repeat(steady[:, None], min(world.horizon, _PROBE_STEPS), axis=1)
    start = world.middle_start
    places = positions(world, world.simulate(start, actions)).reshape(-1, 2)
    origin = positions(world, start)
    reach = np.abs(places[np.isfinite(places).all(axis=1)] - origin).max()
    return np.array([origin - reach, origin + reach])  # a vehicle can turn, so any direction will do


class Axis(NamedTuple):
    """An axis's title, and the coordinate and the text of each tick."""

    title: str
    ticks: list[float]
    labels: list[str]


def axes_of(view: View) -> tuple[Axis, Axis]:
    """The x axis and the y axis of ``view``. They share one tick spacing, so that the grid is square."""
    rough = view.size.max() / 9  # MaxNLocator's rule, without its import, which would double the first frame's time
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= rough)
    return _axis("x", view.left, view.right, step), _axis("y", view.bottom, view.top, step)


def _axis(title: str, low: float, high: float, step: float) -> Axis:
    ticks = [index * step for index in range(math.ceil(low / step), math.floor(high / step) + 1)]
    labels = [f"{tick:.14g}" for tick in ticks]
    if any(len(label) > _LONGEST_TICK or "e" in label for label in labels):
        # What long labels have in common moves to the title.
        offset = ticks[0] if abs(ticks[0]) > 100 * step else 0
        unit = 10.0 ** math.floor(math.log10(step) + 1e-9)
        labels = [str(round((tick - offset) / unit)) for tick in ticks]
        if offset:
            title = f"{title} {'−' if offset > 0 else '+'} {abs(offset):.14g}"
        if unit != 1:
            title = f"({title}) / {unit:g}" if offset else f"{title} / {unit:g}"
    return Axis(title, ticks, [label.replace("-", "−") for label in labels])

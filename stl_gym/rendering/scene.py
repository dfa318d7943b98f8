"""What a map shows, whichever library draws it: areas, their looks, and labels that do not collide."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from stl_gym.errors import StlGymError
from stl_gym.logic.analysis.structure import RegionRoles, region_roles
from stl_gym.logic.formula import Formula
from stl_gym.rendering import style
from stl_gym.rendering.style import Look
from stl_gym.rendering.text import seconds_text, shorten, width_of
from stl_gym.rendering.view import View
from stl_gym.rendering.walls import Walls
from stl_gym.world.diagnosis import Failure
from stl_gym.world.shapes import Box, Polygon, Shape
from stl_gym.world.trajectory import Trajectory
from stl_gym.world.world import World

Series = Trajectory | Iterable[Trajectory]

_LONGEST_NAME = 24  # characters
_SMALLEST_START = 14  # pixels, so that a start at one point shows
_GAP = 2  # pixels between a label and an edge
_UNIT_CORNERS = Box(-1, 1, -1, 1).outline()


class Area(NamedTuple):
    """A polygon and how to draw it."""

    outline: np.ndarray  # (corners, 2), in the world's coordinates
    look: Look


class Mover(NamedTuple):
    """A region or an obstacle that moves, during an episode of ``duration`` seconds."""

    shape: Shape
    look: Look
    duration: float

    def at(self, seconds: float) -> np.ndarray:
        """Its outline ``(corners, 2)`` at a time."""
        return self.shape.outline() + self.shape.offset(seconds)

    @property
    def route(self) -> tuple[np.ndarray, np.ndarray]:
        """The times ``(points,)`` at which it starts, turns and stops, and its centre ``(points, 2)`` at each."""
        times = np.unique(np.clip([0, *(time for time, _, _ in self.shape.path)], 0, self.duration))
        return times, _box(self.shape.outline())[0] + self.shape.offset(times)


class Label(NamedTuple):
    """A region's name, placed at ``centre``, a ``(2,)`` point in the world's coordinates."""

    text: str
    centre: np.ndarray
    turned: bool  # reads upwards
    colour: str
    bold: bool
    ground: str  # the colour under it
    hatched: bool  # it needs a patch of that colour, or hatching would cross the letters
    follows: Shape | None = None  # the shape that it moves with; ``centre`` is for time 0


class Drawing(NamedTuple):
    """Draw all fills, then all hatching, then all edges, the walls, and the labels: no region then hides another."""

    areas: list[Area]  # from back to front
    labels: list[Label]
    legend: list[Look]
    walls: Walls
    movers: list[Mover]  # these are not among the areas


class _Spot(NamedTuple):
    centre: np.ndarray
    half: np.ndarray  # half the width and half the height
    turned: bool


class Scene:
    """A world's map in a view, at ``scale`` pixels for each unit of length."""

    def __init__(self, world: World, view: View, scale: float) -> None:
        self._view, self._pixel = view, 1 / scale
        self._world, self._walls = world, Walls(world, view)
        shapes = {**world.regions, **{name: shape for name, shape in world.obstacles.items() if shape.path}}
        self._moving = {name: shape for name, shape in shapes.items() if shape.path}
        self._outlines = {name: shape.outline() + shape.offset(0) for name, shape in shapes.items()}
        self._wall_boxes = np.reshape([_box(outline) for outline in self._walls.outlines], (-1, 2, 2))
        start = View(*world.start["x"], *world.start["y"])
        self._start = start.centre + _UNIT_CORNERS * np.maximum(start.size, _SMALLEST_START / scale) / 2
        self._boxes = np.array([_box(outline) for outline in (*self._outlines.values(), self._start)])
        self._spots: dict[str, list[_Spot]] = {}
        self._fields = set()  # regions that enclose the whole map
        everything = np.concatenate([*self._outlines.values(), [start.centre]])
        for name, outline in self._outlines.items():
            is_convex = not isinstance(shape := shapes[name], Polygon) or shape.is_convex
            self._spots[name] = self._spots_for(shorten(name, _LONGEST_NAME), outline, is_convex)
            # Walls may stick out of a field, so the centres of the others decide.
            holds_all = _contains(outline, self._boxes[:, 0], self._pixel).all()
            large = (np.ptp(outline, axis=0) >= 0.75 * np.ptp(everything, axis=0)).all()
            if len(self._outlines) > 1 and holds_all and large:
                self._fields.add(name)

    def drawing(self, formulas: Iterable[Formula]) -> Drawing:
        """The areas, labels and legend of the map, with each region styled by its role in ``formulas``."""
        roles = [region_roles(self._world.floor.without_groups(formula)) for formula in formulas]
        joined = RegionRoles(*(frozenset[str]().union(*(each[k] for each in roles)) for k in range(3)))
        looks = {name: self._look(name, joined) for name in self._outlines}
        unfilled = {name: style.PLAIN._replace(fill=None) for name in self._fields if looks[name] is style.PLAIN}
        drawn, duration = looks | unfilled, self._world.horizon * self._world.dt
        areas = [Area(self._outlines[name], look) for name, look in drawn.items() if name not in self._moving]
        movers = [Mover(shape, drawn[name], duration) for name, shape in self._moving.items()]
        areas.sort(key=lambda area: (area.look.edge_width, -np.ptp(area.outline, axis=0).prod()))
        areas.append(Area(self._start, style.START))
        used = {style.START, *looks.values(), *self._walls.looks}
        legend = [look for look in style.LOOKS + style.SOLID_LOOKS if look in used]
        under = areas + [Area(mover.at(0), mover.look) for mover in movers]
        return Drawing(areas, list(self._labels(looks, under)), legend, self._walls, movers)

    def _look(self, name: str, roles: RegionRoles) -> Look:
        if name in self._world.obstacles:
            return style.MOVING
        goal = name in roles.goals
        if name in roles.forbidden:
            return style.BOTH if goal else style.FORBIDDEN
        if name in roles.triggers:
            return style.GOAL_TRIGGER if goal else style.TRIGGER
        if goal:
            return style.FIELD if name in self._fields else style.GOAL
        return style.PLAIN

    def _labels(self, looks: dict[str, Look], areas: list[Area]) -> Iterator[Label]:
        """The formula's regions choose first. A label with no free spot is left out."""
        taken, count = np.empty((len(looks), 2, 2)), 0
        filled = [area for area in areas if area.look.fill and area.look not in (style.PLAIN, style.START)]
        for name, look in sorted(looks.items(), key=lambda item: item[1] is style.PLAIN):
            for spot in self._spots[name]:
                if not _overlaps(spot, taken[:count]).any():
                    taken[count], count = (spot.centre, spot.half), count + 1
                    under = [area.look for area in filled if _contains(area.outline, spot.centre[None], 0)[0]]
                    ground = (under and under[-1].fill) or style.PAPER
                    hatched = any(each.hatch for each in under)
                    text, bold = shorten(name, _LONGEST_NAME), look is not style.PLAIN
                    yield Label(
                        text, spot.centre, spot.turned, look.text, bold, ground, hatched, self._moving.get(name)
                    )
                    break

    def _spots_for(self, text: str, outline: np.ndarray, is_convex: bool) -> list[_Spot]:
        """Places for a region's label, in it or beside it, best first. Those on other regions come last."""
        centre, reach = _box(outline)
        half = np.array([width_of(text, style.LABEL_SIZE, True) + 2, style.LABEL_SIZE + 2]) / 2 * self._pixel
        gap, within, beside = _GAP * self._pixel, [], []
        for size, turned in ((half, False), (half[::-1], True)):
            # From the top down, because a vehicle that does well parks in the centre.
            room = max(reach[1] - size[1] - gap, 0)
            for rise in (0,) if turned else (1, 0.75, 0.5, 0, -0.5, -1):
                place = np.array([outline[:, 0].mean(), centre[1] + rise * room])
                if _contains(outline, place + _UNIT_CORNERS * (size + gap / 2), 0).all():
                    within.append(_Spot(place, size, turned))
        if not is_convex:  # its middle may lie outside it
            places = centre + np.mgrid[-1:1:15j, 1:-1:15j].T.reshape(-1, 2) * reach
            probes = places[:, None] + np.mgrid[-1:1:5j, -1:1:3j].T.reshape(-1, 2) * (half + gap)
            within += [
                _Spot(x, half, False)
                for x, near in zip(places, probes, strict=True)
                if _contains(outline, near, 0).all()
            ]
        distances = np.abs(self._boxes[:, 0] - centre)
        # Lying on a region around this one is allowed, as is lying on this one.
        around = (distances + reach <= self._boxes[:, 1] + gap).all(axis=1)
        nested = (distances + self._boxes[:, 1] <= reach + gap).all(axis=1) & ~around
        for side in ((0, 1), (0, -1), (1, 0), (-1, 0)):
            place = centre + side * (reach + half + gap)
            # A label in the middle of a neighbour would seem to name that one.
            misleading = _overlaps(_Spot(place, 0 * half, False), self._boxes[:-1][~around[:-1]]).any()
            if not misleading and (np.abs(place - self._view.centre) + half <= self._view.size / 2).all():
                beside.append(_Spot(place, half, False))
        # Among nested regions, a label would seem to name the gap that it lies in.
        spots = beside + within if nested[:-1].any() else within + beside
        others = self._wall_boxes, self._boxes[~around]
        return sorted(spots, key=lambda spot: [bool(_overlaps(spot, boxes).any()) for boxes in others])


def _box(outline: np.ndarray) -> np.ndarray:
    """The centre and the half size of the box around an outline."""
    low, high = outline.min(axis=0), outline.max(axis=0)
    return np.array([high + low, high - low]) / 2


def _overlaps(spot: _Spot, boxes: np.ndarray) -> np.ndarray:
    return (np.abs(boxes[:, 0] - spot.centre) < boxes[:, 1] + spot.half).all(axis=1)


def _contains(outline: np.ndarray, points: np.ndarray, slack: float) -> np.ndarray:
    """Which points are in an outline, or within ``slack`` of the sides of a convex one."""
    edges, offsets = np.roll(outline, -1, axis=0) - outline, points[:, None] - outline
    turns, allowed = edges[:, 0] * offsets[..., 1] - edges[:, 1] * offsets[..., 0], slack * np.hypot(*edges.T)
    is_above = offsets[..., 1] > 0
    crossings = (is_above != np.roll(is_above, -1, axis=1)) & (turns * edges[:, 1] > 0)  # of a ray to the right
    return (turns >= -allowed).all(axis=1) | (turns <= allowed).all(axis=1) | (crossings.sum(axis=1) % 2 == 1)


def failure_text(failure: Failure, world: World) -> str:
    """What a picture says of a failure: whether it is a collision, and when; in seconds if the world has a clock."""
    verb = "collides" if failure.collision else "fails"
    if world.dt == 1 or failure.step is None:
        return f"{verb} {failure.when}"
    first, last = (seconds_text(step * world.dt) for step in (failure.step, failure.step + 1))
    return f"{verb} at {first}" if failure.crossed is None else f"{verb} between {first} and {last}"


def as_list(trajectories: Series | Mapping[str, Series]) -> list[Trajectory]:
    """One trajectory, several, or a mapping to either, as a list that is not empty."""
    if isinstance(trajectories, Mapping):
        return as_list([each for series in trajectories.values() for each in as_list(series)])
    listed = list(trajectories) if isinstance(trajectories, Iterable) else [trajectories]
    if not listed:
        raise StlGymError("There are no trajectories to draw.")
    for item in listed:
        if not isinstance(item, Trajectory):
            raise StlGymError(f"Only a Trajectory can be drawn, not a value of type {type(item).__name__}.")
    return listed

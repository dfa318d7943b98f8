"""Shapes on the map. Each says what being inside means, and gives an outline to draw."""

import math
from dataclasses import dataclass, field
from functools import cached_property, reduce

import numpy as np
from numpy.typing import ArrayLike

from stl_gym.errors import StlGymError
from stl_gym.logic.formula import And, Comparison, Formula, Or
from stl_gym.logic.syntax.expression import Expression, Signal, apply

_X, _Y = Signal("x"), Signal("y")
_MOST_CORNERS = 2000

Piece = tuple[np.ndarray, float]  # the corners of a convex polygon, anticlockwise, and a radius that it is grown by


@dataclass(frozen=True)
class Shape:
    """The base of `Box`, `Disc` and `Polygon`.

    Args:
        path: for a shape that moves, rows of (seconds, x, y): its offset at that time. It moves straight from each
            to the next, and stands still before the first and after the last.
    """

    path: tuple[tuple[float, float, float], ...] = field(default=(), kw_only=True)

    def __post_init__(self) -> None:
        try:
            rows = np.array(self.path, float).reshape(len(self.path), 3)
        except (TypeError, ValueError):
            rows = np.full((1, 3), np.nan)
        if not np.isfinite(rows).all() or (np.diff(rows[:, 0]) <= 0).any():
            raise StlGymError(f"A path is rows of [time, x, y], each later than the one before; not {self.path!r}.")
        object.__setattr__(self, "path", tuple(map(tuple, rows.tolist())))

    @property
    def numbers(self) -> list:
        """What a world file gives for the shape."""
        raise NotImplementedError

    def outline(self) -> np.ndarray:
        """The corners ``(corners, 2)``. For a shape that moves, add `offset`."""
        raise NotImplementedError

    def inside(self, x: Expression = _X, y: Expression = _Y) -> Formula:
        """The formula for a point being inside, whose robustness is its margin."""
        raise NotImplementedError

    def pieces(self) -> list[Piece]:
        """Convex pieces that make up the shape."""
        corners = self.outline()
        return [(corners if _area(corners) > 0 else corners[::-1], 0.0)]

    def offset(self, seconds: ArrayLike) -> np.ndarray:
        """How far the shape is moved at these times, as ``(..., 2)``."""
        times, *columns = np.array(self.path or [(0, 0, 0)], float).T
        return np.stack([np.interp(np.asarray(seconds, float), times, column) for column in columns], axis=-1)

    def within(self, distance: float, x: Expression = _X, y: Expression = _Y) -> Formula:
        """The formula for a point being nearer than ``distance``: the sides moved out, with a disc on each corner."""
        parts = []
        for corners, rounding in self.pieces():
            discs = [Disc(across, up, distance + rounding) for across, up in corners.tolist()]
            parts += [disc.inside(x, y) for disc in discs]
            if len(corners) > 1:
                shifts = distance * outward_normals(corners)
                moved = np.stack([corners + shifts, np.roll(corners, -1, axis=0) + shifts], axis=1).reshape(-1, 2)
                distinct = np.linalg.norm(moved - np.roll(moved, 1, axis=0), axis=1) > 1e-9 * distance
                parts.append(And(tuple(_left_of_sides(moved[distinct], x, y))))
        return Or(tuple(parts)) if len(parts) > 1 else parts[0]


@dataclass(frozen=True)
class Box(Shape):
    """A rectangle along the axes."""

    x_from: float
    x_to: float
    y_from: float
    y_to: float

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (self.x_from < self.x_to and self.y_from < self.y_to):
            raise StlGymError(f"A box is [x from, x to, y from, y to], each from below its to; not {self.numbers}.")

    @property
    def numbers(self) -> list[float]:
        return [self.x_from, self.x_to, self.y_from, self.y_to]

    def inside(self, x: Expression = _X, y: Expression = _Y) -> Formula:
        """The least of the four margins to the sides."""
        sides = (x, ">", self.x_from), (x, "<", self.x_to), (y, ">", self.y_from), (y, "<", self.y_to)
        return And(tuple(Comparison(*side) for side in sides))  # type: ignore[arg-type]

    def outline(self) -> np.ndarray:
        left, right, bottom, top = self.numbers
        return np.array([[left, bottom], [right, bottom], [right, top], [left, top]], float)


@dataclass(frozen=True)
class Disc(Shape):
    """A disc, by its centre and its radius."""

    x: float
    y: float
    radius: float

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.radius > 0:
            raise StlGymError(f"A disc is [centre x, centre y, radius], with a radius above 0; not {self.numbers}.")

    @property
    def numbers(self) -> list[float]:
        return [self.x, self.y, self.radius]

    def inside(self, x: Expression = _X, y: Expression = _Y) -> Formula:
        """The distance to the rim."""
        across, up = x - self.x, y - self.y
        return _above(-apply("sqrt", across * across + up * up), -self.radius)

    def outline(self) -> np.ndarray:
        angles = np.linspace(0, 2 * math.pi, 96, endpoint=False)
        return np.stack([self.x + self.radius * np.cos(angles), self.y + self.radius * np.sin(angles)], axis=1)

    def pieces(self) -> list[Piece]:
        return [(np.array([[self.x, self.y]], float), float(self.radius))]


@dataclass(frozen=True)
class Polygon(Shape):
    """A polygon, with its corners in order in either direction. It need not be convex."""

    corners: tuple[tuple[float, float], ...]

    def __post_init__(self) -> None:
        super().__post_init__()
        corners = tuple((x, y) for x, y in self.corners)
        closed = len(corners) > 1 and corners[0] == corners[-1]
        object.__setattr__(self, "corners", corners[:-1] if closed else corners)
        sides = map(math.dist, self.corners, self.corners[1:] + self.corners[:1])
        # A side too short to square has no direction.
        if len(set(self.corners)) < max(len(self.corners), 3) or min(sides) < 1e-100:
            raise StlGymError(f"A polygon needs three or more different corners; not {self.numbers}.")
        if len(self.corners) > _MOST_CORNERS:
            raise StlGymError(f"A polygon has {len(self.corners):,} corners; the limit is {_MOST_CORNERS:,}.")
        if not self.is_convex:
            import shapely

            polygon = shapely.Polygon(self.corners)
            if not (polygon.is_valid and polygon.area > 1e-7 * polygon.length**2):
                raise StlGymError(
                    f"The polygon {self.numbers} has no area, or its sides cross. Give its corners in order."
                )

    @property
    def numbers(self) -> list[list[float]]:
        return [list(corner) for corner in self.corners]

    @cached_property
    def is_convex(self) -> bool:
        points = self.outline()
        depths = ((points[:, None] - points) * _inward_normals(points)).sum(axis=2)  # of each corner, behind each side
        # Far from the origin, rounding alone moves a corner off a straight side.
        tolerance = min(1e-9, 1e-6 * np.ptp(points, axis=0).max()) + 1e-14 * np.abs(points).max()
        return bool(depths.min() >= -tolerance and depths.max() >= tolerance)

    def inside(self, x: Expression = _X, y: Expression = _Y) -> Formula:
        """If it is convex, the least of the margins to the sides."""
        if self.is_convex:
            return And(tuple(_left_of_sides(self.outline(), x, y)))
        corners = super().pieces()[0][0]
        ways = np.roll(corners, -1, axis=0) - corners
        corners = corners[_cross(np.roll(ways, 1, axis=0), ways) != 0]
        corners = np.roll(corners, -np.lexsort(corners.T[::-1])[0], axis=0)
        sides, turn = _left_of_sides(corners, x, y), int(np.lexsort(corners.T[::-1])[-1])
        ring = np.concatenate([corners, corners[:1]])
        return _left_of_chain(ring[: turn + 1], sides[:turn]) & _left_of_chain(ring[turn:], sides[turn:])

    def outline(self) -> np.ndarray:
        return np.array(self.corners, float)

    def pieces(self) -> list[Piece]:
        if self.is_convex:
            return super().pieces()
        import shapely

        triangles = shapely.get_parts(shapely.constrained_delaunay_triangles(shapely.Polygon(self.corners)))
        corners = (shapely.get_coordinates(triangle)[:3] for triangle in triangles)
        return [(each if _area(each) > 0 else each[::-1], 0.0) for each in corners]


def outward_normals(corners: np.ndarray) -> np.ndarray:
    """The unit normal ``(corners, 2)`` of the side from each corner to the next, if they run anticlockwise."""
    edges = np.roll(corners, -1, axis=0) - corners
    return edges[:, ::-1] * [1, -1] / np.linalg.norm(edges, axis=1, keepdims=True)


def _inward_normals(corners: np.ndarray) -> np.ndarray:
    return outward_normals(corners) * (-1 if _area(corners) > 0 else 1)


def _cross(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return one[..., 0] * other[..., 1] - one[..., 1] * other[..., 0]


def _area(corners: np.ndarray) -> float:
    """Above 0 if the corners run anticlockwise."""
    return float(_cross(corners - corners[0], np.roll(corners, -1, axis=0) - corners[0]).sum() / 2)


def _above(left: object, right: object) -> Formula:
    return Comparison(left, ">", right)  # type: ignore[arg-type]


def _left_of_sides(corners: np.ndarray, x: Expression, y: Expression) -> list[Formula]:
    """For each side, being on its inner side."""
    normals = _inward_normals(corners)
    sides = zip(normals.tolist(), (normals * corners).sum(axis=1).tolist(), strict=True)
    return [_above(x * across + y * up, offset) for (across, up), offset in sides]


def _left_of_chain(points: np.ndarray, sides: list[Formula]) -> Formula:
    """Being left of a chain whose two end sides run on for ever, as a formula that has each side once.

    Pieces joined by | would leave seams. This splits the chain at a corner of its convex hull instead (Dobkin,
    Guibas, Hershberger and Snoeyink, "An efficient algorithm for finding the CSG representation of a simple polygon").
    """
    ways = np.diff(points, axis=0)
    turns = _cross(ways[:-1], ways[1:])
    angles = np.arctan2(turns, (ways[:-1] * ways[1:]).sum(axis=1))
    if abs(angles).sum() < math.pi and ((turns > 0).all() or (turns < 0).all()):
        return reduce(Formula.__and__ if (turns > 0).all() else Formula.__or__, sides)
    first, last = (way / np.linalg.norm(way) for way in (ways[0], ways[-1]))
    away = first - last if np.linalg.norm(first - last) > 1e-9 else first[::-1] * [1, -1]  # from both endless sides
    heights = (points[1:-1] - points[1]) @ away
    if np.linalg.norm(first - last) <= 1e-9 and heights.max() < -heights.min():
        heights = -heights
    corner = 1 + int(heights.argmax())
    halves = _left_of_chain(points[: corner + 1], sides[:corner]), _left_of_chain(points[corner:], sides[corner:])
    return halves[0] & halves[1] if turns[corner - 1] > 0 else halves[0] | halves[1]

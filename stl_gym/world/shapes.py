"""Shapes on the map. Each says what being inside means, and gives an outline to draw."""

import math
from dataclasses import dataclass

import numpy as np

from stl_gym.errors import StlGymError
from stl_gym.logic.formula import And, Comparison, Formula
from stl_gym.logic.syntax.expression import Signal, apply

_X, _Y = Signal("x"), Signal("y")


def _above(left: object, right: object) -> Formula:
    return Comparison(left, ">", right)  # type: ignore[arg-type]


@dataclass(frozen=True)
class Box:
    x_from: float
    x_to: float
    y_from: float
    y_to: float

    def __post_init__(self) -> None:
        if not (self.x_from < self.x_to and self.y_from < self.y_to):
            raise StlGymError(f"A box is [x from, x to, y from, y to], each from below its to; not {self.numbers}.")

    @property
    def numbers(self) -> list[float]:
        return [self.x_from, self.x_to, self.y_from, self.y_to]

    def inside(self) -> Formula:
        """The least of the four margins to the sides."""
        sides = (_X, ">", self.x_from), (_X, "<", self.x_to), (_Y, ">", self.y_from), (_Y, "<", self.y_to)
        return And(tuple(Comparison(*side) for side in sides))  # type: ignore[arg-type]

    def outline(self) -> np.ndarray:
        left, right, bottom, top = self.numbers
        return np.array([[left, bottom], [right, bottom], [right, top], [left, top]], float)

    def is_entered(self, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """Which straight paths, between points of shape ``(paths, 2)``, pass through the inside."""
        return Polygon(tuple(map(tuple, self.outline()))).is_entered(starts, ends)


@dataclass(frozen=True)
class Disc:
    x: float
    y: float
    radius: float

    def __post_init__(self) -> None:
        if not self.radius > 0:
            raise StlGymError(f"A disc is [centre x, centre y, radius], with a radius above 0; not {self.numbers}.")

    @property
    def numbers(self) -> list[float]:
        return [self.x, self.y, self.radius]

    def inside(self) -> Formula:
        """The distance to the rim."""
        return _above(-apply("sqrt", (_X - self.x) ** 2 + (_Y - self.y) ** 2), -self.radius)

    def outline(self) -> np.ndarray:
        angles = np.linspace(0, 2 * math.pi, 96, endpoint=False)
        return np.stack([self.x + self.radius * np.cos(angles), self.y + self.radius * np.sin(angles)], axis=1)

    def is_entered(self, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        ways, to_centre = ends - starts, [self.x, self.y] - starts
        nearest = (to_centre * ways).sum(axis=1) / np.maximum((ways * ways).sum(axis=1), 1e-300)
        return np.linalg.norm(to_centre - nearest.clip(0, 1)[:, None] * ways, axis=1) < self.radius


@dataclass(frozen=True)
class Polygon:
    """A convex polygon, with its corners in order in either direction."""

    corners: tuple[tuple[float, float], ...]

    def __post_init__(self) -> None:
        corners = tuple((x, y) for x, y in self.corners)
        closed = len(corners) > 1 and corners[0] == corners[-1]
        object.__setattr__(self, "corners", corners[:-1] if closed else corners)
        sides = map(math.dist, self.corners, self.corners[1:] + self.corners[:1])
        # A side too short to square has no direction.
        if len(set(self.corners)) < max(len(self.corners), 3) or min(sides) < 1e-100:
            raise StlGymError(f"A polygon needs three or more different corners; not {self.numbers}.")
        points = self.outline()
        depths = ((points[:, None] - points) * self._sides()[0]).sum(axis=2)  # of each corner, behind each side
        # Far from the origin, rounding alone moves a corner off a straight side.
        tolerance = min(1e-9, 1e-6 * np.ptp(points, axis=0).max()) + 1e-14 * np.abs(points).max()
        if depths.min() < -tolerance or depths.max() < tolerance:
            raise StlGymError(f"The polygon {self.numbers} is not convex. Split it, and join the parts with |.")

    @property
    def numbers(self) -> list[list[float]]:
        return [list(corner) for corner in self.corners]

    def _sides(self) -> tuple[np.ndarray, np.ndarray]:
        """Each side's inward unit normal, and its offset along that normal."""
        corners = self.outline()
        edges = np.roll(corners, -1, axis=0) - corners
        normals = edges[:, ::-1] * [-1, 1] / np.linalg.norm(edges, axis=1, keepdims=True)
        if (normals * (corners - corners.mean(axis=0))).sum() > 0:
            normals = -normals
        return normals, (normals * corners).sum(axis=1)

    def inside(self) -> Formula:
        """The least of the margins to the sides."""
        sides = zip(*(part.tolist() for part in self._sides()), strict=True)
        return And(tuple(_above(_X * across + _Y * up, offset) for (across, up), offset in sides))

    def outline(self) -> np.ndarray:
        return np.array(self.corners, float)

    def is_entered(self, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        normals, offsets = self._sides()
        before, after = starts @ normals.T - offsets, ends @ normals.T - offsets
        # The share of the way at which the path crosses each side's line.
        crossing = before / np.where(before == after, 1, before - after)
        enters, leaves = np.where(before <= 0, crossing, 0).max(axis=1), np.where(after <= 0, crossing, 1).min(axis=1)
        return (enters < leaves) & (np.maximum(before, after) > 0).all(axis=1)


Shape = Box | Disc | Polygon

"""How near a path comes to obstacles. The cost follows those near the path, not their number."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from stl_gym.arrays import as_numbers
from stl_gym.world import distance_kernels
from stl_gym.world.occupancy import OccupancyMap
from stl_gym.world.shapes import Piece, Shape, outward_normals


class Contacts(NamedTuple):
    """For each straight step, its nearest approach to an obstacle."""

    distances: np.ndarray  # (...): below 0, minus the least shift that would free the step of one convex piece
    shares: np.ndarray  # (...): where on the step that is, from 0 to 1
    normals: np.ndarray  # (..., 2): the direction in which moving that point increases the distance
    owners: np.ndarray  # (...): the obstacle's number, or -1 if none is nearer than the cap


class ConvexPieces:
    """Convex pieces that stand still.

    Args:
        pieces: as `Shape.pieces` gives them.
        owners: a number for each, which `Contacts` reports.
        boxes: further pieces, ``(boxes, 4)``, whose owner is the next number.
    """

    def __init__(self, pieces: Sequence[Piece], owners: Sequence[int], boxes: np.ndarray | None = None) -> None:
        boxes = np.empty((0, 4)) if boxes is None else boxes
        rows = [np.hstack([x, outward_normals(x) if len(x) > 1 else 0 * x]) for x, _ in pieces]
        normals = np.broadcast_to([[0, -1], [1, 0], [0, 1], [-1, 0]], (len(boxes), 4, 2))
        rows.append(np.dstack([boxes[:, [[0, 2], [1, 2], [1, 3], [0, 3]]], normals]).reshape(-1, 4))
        sides, counts = np.concatenate(rows), np.array([*(len(x) for x, _ in pieces), *[4] * len(boxes)])
        roundings = np.array([*(rounding for _, rounding in pieces), *[0.0] * len(boxes)])
        firsts = counts.cumsum() - counts
        low, high = (extreme.reduceat(sides[:, :2], firsts) for extreme in (np.minimum, np.maximum))
        bounds = np.stack([low - roundings[:, None], high + roundings[:, None]], axis=2).reshape(-1, 4)
        order = _along_a_z_curve((low + high) / 2)
        self.firsts = np.append(0, counts[order].cumsum())
        self.sides = sides[np.repeat(firsts[order] - self.firsts[:-1], counts[order]) + np.arange(len(sides))]
        self.roundings, self._boxes = roundings[order], _hierarchy(bounds[order])
        self._owners = np.append(np.array([*owners, *[max(owners, default=-1) + 1] * len(boxes)])[order], -1)

    def contacts(
        self, starts: np.ndarray, ends: np.ndarray, cap: float = math.inf, floor: float = -math.inf
    ) -> Contacts:
        """For the steps from ``starts`` to ``ends``, each ``(..., 2)``.

        No distance is above ``cap``, and one below ``floor`` need not be the least. Both save time.
        """
        shape, flat = starts.shape[:-1], [as_numbers(points, "Positions").reshape(-1, 2) for points in (starts, ends)]
        found, pieces = np.empty((len(flat[0]), 4)), np.empty(len(flat[0]), np.int64)
        tree = self._boxes, self.sides, self.firsts, self.roundings
        distance_kernels.nearest(
            *tree, flat[0], flat[1], float(floor), float(cap), found, pieces, np.empty(130, np.int64)
        )
        found = found.reshape(*shape, 4)
        return Contacts(found[..., 0], found[..., 1], found[..., 2:], self._owners[pieces].reshape(shape))


class Obstacles:
    """All that a vehicle must keep clear of. ``names`` gives each owner's name, or None for the map."""

    def __init__(self, shapes: Mapping[str, Shape], occupancy: OccupancyMap | None) -> None:
        still = {name: shape for name, shape in shapes.items() if not shape.path}
        self.names = [*still, None, *(name for name in shapes if name not in still)]
        self.still = pieces_of(list(still.values()), occupancy)
        self.moving = [
            (shape, ConvexPieces(shape.pieces(), [0] * len(shape.pieces()))) for shape in shapes.values() if shape.path
        ]

    def describe(self, owner: int) -> str:
        """An obstacle, for a message."""
        return "a blocked part of the map" if self.names[owner] is None else f"the obstacle {self.names[owner]!r}"

    def along(self, positions: np.ndarray, seconds: np.ndarray) -> Contacts:
        """The contacts of the step that leads to each of ``positions``, ``(..., samples, 2)``.

        The first is that of the first position alone. ``seconds``, ``(samples,)``, gives their times.
        """
        before = np.maximum(np.arange(len(seconds)) - 1, 0)
        starts = positions[..., before, :]
        best = self.still.contacts(starts, positions) if self.still else _no_contacts(positions.shape[:-1])
        for number, (shape, pieces) in enumerate(self.moving, start=len(self.names) - len(self.moving)):
            # Seen from the shape, a step is straight except where the shape's own path turns.
            turns = np.array([time for time, _, _ in shape.path if seconds[0] < time < seconds[-1]])
            times = np.union1d(seconds, turns)
            steps, begins = seconds.searchsorted(times), np.append(times[0], times[:-1])
            first, last = (
                (x - seconds[before[steps]]) / np.maximum(seconds - seconds[before], 1e-300)[steps]
                for x in (begins, times)
            )
            origins, ways = starts[..., steps, :], (positions - starts)[..., steps, :]
            ends = (origins + at[:, None] * ways - shape.offset(x) for at, x in ((first, begins), (last, times)))
            found = pieces.contacts(*ends, best.distances.max(initial=0))  # type: ignore[call-arg]
            found = found._replace(
                shares=first + found.shares * (last - first), owners=np.full_like(found.owners, number)
            )
            ranks = np.arange(len(steps)) - steps.searchsorted(steps)
            for rank in range(ranks.max() + 1):  # of the parts of one step, one at a time
                *rows, parts = np.nonzero((ranks == rank) & (found.distances < best.distances[..., steps]))
                for kept, new in zip(best, found, strict=True):
                    kept[(*rows, steps[parts])] = new[(*rows, parts)]
        return best


def pieces_of(shapes: Sequence[Shape], occupancy: OccupancyMap | None = None) -> ConvexPieces | None:
    """The pieces of shapes as they stand with no offset, and of a map; or None if there are none."""
    owned = [(piece, number) for number, shape in enumerate(shapes) for piece in shape.pieces()]
    if not (owned or occupancy):
        return None
    return ConvexPieces(
        [piece for piece, _ in owned], [number for _, number in owned], occupancy.boxes() if occupancy else None
    )


def _no_contacts(shape: tuple[int, ...]) -> Contacts:
    return Contacts(np.full(shape, math.inf), np.zeros(shape), np.zeros((*shape, 2)), np.full(shape, -1))


def _along_a_z_curve(points: np.ndarray) -> np.ndarray:
    """An order in which neighbours are mostly near each other: that of the Morton codes of their ranks."""
    ranks = points.argsort(axis=0, kind="stable").argsort(axis=0) * 2**16 // len(points)
    bits = (ranks[:, None, :] >> np.arange(16)[:, None]) & 1
    return np.argsort(bits.reshape(len(points), 32) @ (1 << np.arange(32)), kind="stable")


def _hierarchy(bounds: np.ndarray) -> np.ndarray:
    """The boxes of a full binary tree over these, as `distance_kernels` reads them."""
    level = np.tile([math.inf, -math.inf], (1 << (len(bounds) - 1).bit_length(), 2))
    level[: len(bounds)] = bounds
    levels = [level]
    while len(level) > 1:
        pairs = level.reshape(-1, 2, 4)
        levels.append(level := np.where([True, False, True, False], pairs.min(axis=1), pairs.max(axis=1)))
    return np.concatenate([level, *reversed(levels)])

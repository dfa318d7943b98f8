"""A graph of places and straight edges that has the short ways round the obstacles, and the middle of each gap."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import connected_components, dijkstra
from scipy.spatial import Delaunay, KDTree

from stl_gym.planning.search.margins import Ban, Margins
from stl_gym.world.obstacles import ConvexPieces, pieces_of
from stl_gym.world.shapes import Box, Shape
from stl_gym.world.world import World

_FAN = math.pi / 4  # the widest angle between two places round one corner
_NEIGHBOURS = 8
_MOST_IN_SIGHT = 900  # places among which edges of any length are tried
_MOST_CACHED_TREES = 2000


class Roadmap:
    """Place 0 is the start.

    Args:
        margins: of the task's conditions.
        given: places ``(places, 2)`` that get edges to all that they see: the start, then those in goals.
        scattered: further places.
        banned: regions that may have to be avoided.
        margin: to keep from obstacles and bans, where there is room.
    """

    def __init__(
        self, margins: Margins, given: np.ndarray, scattered: np.ndarray, banned: Sequence[Shape], margin: float
    ) -> None:
        self.margins, self.margin, world = margins, margin, margins.world
        found = [_round_corners(pieces, world.radius, margin) for pieces in _obstacle_sets(world, banned)]
        corners, normals = _thinned(np.concatenate([np.empty((0, 5)), *found]))
        self.places = np.concatenate([given, corners, scattered])
        is_free = margins.walls(self.places, self.places, margin, 0) > 0
        is_free[: len(given)] = True
        normals = np.concatenate([0 * given, normals])[is_free[: len(given) + len(corners)]]
        self.places = self.places[is_free]
        edges = _edges(self.places, normals)
        walls = margins.walls(*_ends(self.places, edges), 2 * margin, 0)
        # A start that is near a wall caps the robustness, but the rest of the path need not be as near.
        at_start = margins.walls(given[:1], given[:1], 2 * margin)[0]
        walls[(edges[:, 0] == 0) & (walls >= at_start * (1 - 1e-9))] = 2 * margin
        self.edges, self.walls = edges[walls > 0], walls[walls > 0]
        self.lengths = np.linalg.norm(np.subtract(*_ends(self.places, self.edges)), axis=1) + 1e-12
        self.at_places = margins.at(self.places)
        self._along: dict[Ban, np.ndarray] = {}
        self._graphs: dict[tuple[frozenset[Ban], float], csr_matrix] = {}
        self._trees: dict[tuple[int, frozenset[Ban], float], tuple[np.ndarray, np.ndarray]] = {}

    def graph(self, bans: frozenset[Ban], level: float) -> csr_matrix:
        """The lengths of the edges that keep this margin."""
        if (bans, level) not in self._graphs:
            is_open = self.walls >= level
            for ban in bans:
                if ban not in self._along:
                    self._along[ban] = self.margins.along(*_ends(self.places, self.edges), [ban])
                is_open &= self._along[ban] >= level
            self._graphs[bans, level] = _graph(self.edges[is_open], self.lengths[is_open], len(self.places))
        return self._graphs[bans, level]

    def tree(self, source: int, bans: frozenset[Ban], level: float) -> tuple[np.ndarray, np.ndarray]:
        """Each place's distance from the source, and the place before it on the way."""
        if (key := (source, bans, level)) not in self._trees:
            if len(self._trees) >= _MOST_CACHED_TREES:
                self._trees.clear()
                self._graphs.clear()
            self._trees[key] = dijkstra(self.graph(bans, level), indices=source, return_predecessors=True)
        return self._trees[key]

    def patches(self, inside: np.ndarray, holds: Callable[[np.ndarray], np.ndarray]) -> list[np.ndarray]:
        """The places that are ``inside``, split into the separate areas where a condition ``holds``."""
        edges = self.edges[inside[self.edges].all(axis=1)]
        edges = edges[holds(self.places[edges].mean(axis=1))]
        members = np.flatnonzero(inside)
        labels = connected_components(_graph(edges, np.ones(len(edges)), len(inside)))[1][members]
        return [members[labels == label] for label in np.unique(labels)]

    def way(self, before: np.ndarray, target: int, bans: frozenset[Ban], level: float, rounds: int) -> np.ndarray:
        """The corners ``(corners, 2)`` of the way to a target in a `tree`, pulled taut."""
        stops = [target]
        while before[stops[-1]] >= 0:
            stops.append(before[stops[-1]])
        corners = self.places[stops[::-1]]
        for _ in range(rounds if len(corners) > 2 else 0):
            shares = np.array([0, 0.06, 0.3, 0.7, 0.94])[:, None]
            points = np.vstack([*(corners[:-1, None] + shares * np.diff(corners, axis=0)[:, None]), corners[-1]])
            edges = np.add.outer(np.arange(len(points)), _SHORTCUTS).reshape(-1, 2)
            edges = edges[edges[:, 1] < len(points)]
            is_old = (edges[:, 1] - 1) // len(shares) == edges[:, 0] // len(shares)
            is_open = is_old | (self.margins.walls(*_ends(points, edges), 2 * level, level) >= level)
            edges, is_old = edges[is_open], is_old[is_open]
            edges = edges[is_old | (self.margins.along(*_ends(points, edges), bans) >= level)]
            # Each corner costs a little, so that none is kept for nothing.
            lengths = np.linalg.norm(np.subtract(*_ends(points, edges)), axis=1) + 2e-3 * (
                level + self.margins.world.radius
            )
            back = dijkstra(_graph(edges, lengths + 1e-12, len(points)), indices=0, return_predecessors=True)[1]
            kept = [len(points) - 1]
            while kept[-1]:
                kept.append(back[kept[-1]])
            corners = points[kept[::-1]]
        return corners


_SHORTCUTS = np.array([[0, span] for span in (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 15, 20, 25, 35)])


def _ends(places: np.ndarray, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return places[edges[:, 0]], places[edges[:, 1]]


def _graph(edges: np.ndarray, lengths: np.ndarray, size: int) -> csr_matrix:
    return csr_matrix((np.tile(lengths, 2), (edges.T.ravel(), edges.T[::-1].ravel())), (size, size))


def _obstacle_sets(world: World, banned: Sequence[Shape]) -> list[ConvexPieces]:
    """The walls alone, and with the bans. The limits are walls that the radius does not count for."""
    far = 1e3 * (1 + np.ptp(np.reshape(world.extent, (2, 2)), axis=1).max() + np.abs(world.extent).max())
    (left, right), (bottom, top) = (world.state_limits[world.position] + [-world.radius, world.radius]).tolist()
    sides = (-far, left, -far, far), (right, far, -far, far), (-far, far, -far, bottom), (-far, far, top, far)
    walls: list[Shape] = [Box(*side) for side in sides if side[0] < side[1] and side[2] < side[3]]
    walls += [shape for shape in world.obstacles.values() if not shape.path]
    sets = pieces_of(walls, world.map), banned and pieces_of([*walls, *banned], world.map)
    return [pieces for pieces in sets if pieces]


def _round_corners(pieces: ConvexPieces, radius: float, margin: float) -> np.ndarray:
    """Places in a fan round each corner, at this margin or else in the middle of the gap.

    Each row is a place, its distance, and the direction from its corner.
    """
    sides, counts, distance = pieces.sides, np.diff(pieces.firsts), radius + margin
    least = max(radius, 0.01 * distance)
    owners = np.repeat(np.arange(len(counts)), counts)
    previous = np.arange(len(sides)) - 1
    previous[pieces.firsts[:-1]] += counts
    angles, is_disc = np.arctan2(sides[:, 3], sides[:, 2]), counts[owners] == 1
    turns = np.where(is_disc, 2 * math.pi, (angles - angles[previous] + 1e-9) % (2 * math.pi))
    fans = np.ceil(turns / np.where(is_disc, _FAN / 2, _FAN) - 1e-6).astype(int).clip(1)
    corner = np.repeat(np.arange(len(sides)), fans + 1)
    rank, pitch = np.arange(len(corner)) - corner.searchsorted(corner), (turns / fans)[corner]
    rounding, ray = pieces.roundings[owners[corner]], angles[corner] - rank * pitch
    ways = np.stack([np.cos(ray), np.sin(ray)], axis=1)
    feet = sides[corner, :2] + rounding[:, None] * ways
    sizes = (distance + rounding) * 1.01 / np.cos(pitch / 2) - rounding  # so that the chords keep the distance too
    if len(feet) > 4000:  # a map's pixels make many corners that are all but the same
        rows = _first_in_each_cell(np.column_stack([feet / (0.2 * distance), ray / _FAN + 0.5]))
        feet, ways, sizes = feet[rows], ways[rows], sizes[rows]
    # The shrinking ball (Ma, Bae and Choi, 2012): the largest that touches this corner and holds no obstacle.
    pending = np.arange(len(feet))
    for _ in range(8):
        centres = feet[pending] + sizes[pending, None] * ways[pending]
        distances, _, normals, _ = pieces.contacts(centres, centres, sizes.max(initial=0), 0)
        to_contact = centres - distances[:, None] * normals - feet[pending]
        ahead = (to_contact * ways[pending]).sum(axis=1)
        smaller = np.where(distances > 0, (to_contact**2).sum(axis=1) / (2 * ahead.clip(1e-100)), sizes[pending] / 2)
        is_blocked = distances < sizes[pending] * (1 - 1e-3)
        pending = pending[is_blocked]
        sizes[pending] = np.minimum(smaller[is_blocked], sizes[pending])
        pending = pending[sizes[pending] > least]
    return np.column_stack([feet + sizes[:, None] * ways, sizes, ways])[sizes > least]


def _thinned(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of places that lie close together for their distance, the freest."""
    rows = rows[np.argsort(-rows[:, 2], kind="stable")]
    scale = np.floor(np.log2(rows[:, 2:3]))
    rows = rows[_first_in_each_cell(np.hstack([rows[:, :2] / 2**scale / (0.4 if len(rows) > 3000 else 0.05), scale]))]
    return rows[:, :2], rows[:, 3:]


def _first_in_each_cell(points: np.ndarray) -> np.ndarray:
    keys = np.floor(points).astype(np.int64) @ [1, 1_000_003, 1_000_003**2]
    return np.unique(keys, return_index=True)[1]


def _edges(places: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """Pairs ``(edges, 2)``, the lower first: neighbours, and those whose line is a tangent at both ends."""
    count = len(places)
    nearest = KDTree(places).query(places, list(range(1, min(_NEIGHBOURS + 1, count) + 1)))[1]
    pairs = [np.column_stack([np.repeat(np.arange(count), nearest.shape[1]), nearest.ravel()])]
    if count > 3:
        triangles = Delaunay(places - places[0], qhull_options="QJ").simplices
        pairs.append(triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2))
    given = np.flatnonzero(~normals.any(axis=1))
    chosen = np.union1d(given[:_MOST_IN_SIGHT], np.arange(0, len(normals), len(normals) // _MOST_IN_SIGHT + 1))
    points, directions = (places[chosen] - places[0]).astype(np.float32), normals[chosen].astype(np.float32)
    heights = directions @ points.T - (directions * points).sum(axis=1)[:, None]
    squares = sum(np.subtract.outer(column, column) ** 2 for column in points.T)
    is_tangent = heights**2 <= math.sin(0.6 * _FAN) ** 2 * squares
    pairs.append(chosen[np.argwhere(np.triu(is_tangent & is_tangent.T, 1))])
    low, high = np.sort(np.concatenate(pairs), axis=1).T.astype(np.int64)
    return np.column_stack(np.divmod(np.unique((low * count + high)[low < high]), count))

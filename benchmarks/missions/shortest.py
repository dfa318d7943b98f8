"""Shortest paths that keep a clearance, on a visibility graph."""

import numpy as np
import shapely
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra

from benchmarks.missions.judge import fixed_obstacles, length


class NoRouteError(Exception):
    pass


def free_space(scene, clearance, inset=0.0, arcs=4):
    """Where the centre is ``clearance`` from all that stands still, and ``inset`` within the limits.

    A quarter circle is ``arcs`` chords, which cut its corner, so lengths err on the short side.
    """
    (left, right), (bottom, top) = scene["limits"]["x"], scene["limits"]["y"]
    floor = shapely.box(left + inset, bottom + inset, right - inset, top - inset)
    grown = [
        core.buffer(more + clearance, quad_segs=arcs * (2 if more else 1)) for core, more in fixed_obstacles(scene)
    ]
    return floor.difference(shapely.union_all(grown))


class VisibilityGraph:
    """The tangents between the reflex corners of the part of free space that holds a point."""

    def __init__(self, free, point):
        parts = [part for part in shapely.get_parts(free) if shapely.intersects_xy(part, *point)]
        if not parts:
            raise NoRouteError
        free = shapely.orient_polygons(parts[0])
        self.free = free.buffer(1e-8 * free.length, join_style="mitre")  # a path may run along an edge
        shapely.prepare(self.free)
        rings = [shapely.get_coordinates(ring)[:-1] for ring in shapely.get_rings(free)]
        corners = np.concatenate(rings)
        before, after = (np.concatenate([np.roll(ring, by, axis=0) for ring in rings]) - corners for by in (1, -1))
        is_reflex = _cross(before, after) > 0
        self.corners, before, after = corners[is_reflex], before[is_reflex], after[is_reflex]
        pairs = [np.empty((0, 2), int)]
        for i, corner in enumerate(self.corners):
            ways = self.corners[:i] - corner
            here, there = _is_tangent(ways, before[i], after[i]), _is_tangent(ways, before[:i], after[:i])
            others = np.flatnonzero(here & there)
            pairs.append(np.column_stack([np.full_like(others, i), others]))
        self.edges = self._visible(self.corners, np.concatenate(pairs))

    def _visible(self, nodes, pairs):
        return pairs[shapely.covers(self.free, shapely.linestrings(nodes[pairs]))] if len(pairs) else pairs

    def route(self, start, goal):
        """The corners ``(corners, 2)`` of the shortest path from a point to a point or to a convex geometry."""
        goal = goal if isinstance(goal, shapely.Geometry) else shapely.Point(goal)
        nodes = np.vstack([self.corners, start])
        source = len(self.corners)
        lines = shapely.shortest_line(shapely.points(nodes), goal)
        from_start = np.column_stack([np.full(source, source), np.arange(source)])
        first, second = np.vstack([self.edges, self._visible(nodes, from_start)]).T
        weights = np.linalg.norm(nodes[first] - nodes[second], axis=1) + 1e-12
        graph = coo_array((weights, (first, second)), shape=(len(nodes),) * 2)
        costs, previous = dijkstra(graph, directed=False, indices=source, return_predecessors=True)
        costs = np.where(shapely.covers(self.free, lines), costs + shapely.length(lines), np.inf)
        if not np.isfinite(costs.min()):
            raise NoRouteError
        way = [costs.argmin()]
        while way[-1] != source:
            way.append(previous[way[-1]])
        return np.vstack([nodes[way[::-1]], shapely.get_coordinates(lines[way[0]])[1]])

    def distance(self, start, goal):
        return length(self.route(start, goal))


def _cross(one, other):
    return one[..., 0] * other[..., 1] - one[..., 1] * other[..., 0]


def _is_tangent(ways, before, after):
    sizes = (ways**2).sum(axis=-1) * np.linalg.norm(before, axis=-1) * np.linalg.norm(after, axis=-1)
    return _cross(ways, before) * _cross(ways, after) >= -1e-9 * sizes

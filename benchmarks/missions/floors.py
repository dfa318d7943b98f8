"""Random scenes: a vehicle, and a maze, rooms or a cluttered yard. Sizes are in units of a corridor's width."""

import math

import numpy as np
import shapely

from benchmarks.missions.judge import VEHICLES, geometry
from benchmarks.missions.shortest import NoRouteError, VisibilityGraph, free_space


def vehicle_tables(kind, speed, turn_rate, acceleration, steer=1.1):
    """The ``controls`` and the ``limits`` of a vehicle."""
    both = [-speed, speed]
    bounds, limits = {
        "single_integrator": ([both, both], {}),
        "double_integrator": ([[-acceleration, acceleration]] * 2, {"vx": both, "vy": both}),
        "bicycle": ([[-acceleration, acceleration], [-steer, steer]], {"v": [-speed / 2, speed]}),
    }.get(kind, ([[0, speed], [-turn_rate, turn_rate]], {}))
    return dict(zip(VEHICLES[kind][1], bounds, strict=True)), limits


class Floor:
    """A grid of square cells, joined by doorways along a random spanning tree, with a start in one of them.

    Args:
        cells: how many, across and up.
        side: of a cell. It is 1 in a maze.
        loops: the chance of a doorway that the tree does not need.
        clutter: obstacles for each cell.
    """

    def __init__(self, random, kind, cells, side, loops=0.0, clutter=0):
        self.random = random
        # The bicycle's wheelbase is 1, so it does not scale.
        self.unit = unit = float(random.choice([3, 4] if kind == "bicycle" else [0.5, 1, 2, 2, 4, 20]))
        self.side, self.is_maze, self.room = side * unit, side == 1, 0.16 * unit
        dt = float(random.choice([0.1, 0.25, 0.5, 1, 2]))
        speed = unit * random.uniform(0.2, 0.55) / dt
        controls, limits = vehicle_tables(
            kind, speed, random.uniform(0.4, 1) / dt, speed / dt / random.uniform(2, 5), random.uniform(0.9, 1.2)
        )
        self.scene = {
            "dynamics": kind,
            "dt": dt,
            "radius": unit * float(random.choice([0, 0.05, 0.1, 0.15])),
            "controls": controls,
            "limits": {"x": [0, cells[0] * self.side], "y": [0, cells[1] * self.side], **limits},
            "obstacles": {},
            "regions": {},
        }
        self.cells = list(np.ndindex(*cells))
        self.parents = self._spanning_tree()
        self.doorways = self._build_walls(loops)
        for index in range(clutter * len(self.cells)):
            centre = random.uniform(0, np.array(cells) * self.side)
            self.scene["obstacles"][f"thing{index}"] = self.shape(centre, unit * random.uniform(0.25, 0.9))
        self.free = free_space(self.scene, self.scene["radius"] + self.room, self.room, arcs=1)
        self.taken = []
        self.start = self.spot(next(iter(self.parents)))
        self.graph = VisibilityGraph(self.free, self.start)
        self.free = self.graph.free
        self.scene["start"] = dict(zip("xy", self.start.tolist(), strict=True))
        for heading in {"theta", "yaw"} & set(VEHICLES[kind][0]):
            self.scene["start"][heading] = random.uniform(-math.pi, math.pi)

    def _spanning_tree(self):
        """Each cell's parent, parents first. Mostly depth first, which gives long corridors."""
        root = self.cells[self.random.integers(len(self.cells))]
        parents, active, unseen = {root: None}, [root], set(self.cells) - {root}
        while active:
            i, j = cell = active[-1 if self.random.random() < 0.85 else self.random.integers(len(active))]
            if near := sorted({(i + 1, j), (i - 1, j), (i, j + 1), (i, j - 1)} & unseen):
                active.append(near[self.random.integers(len(near))])
                parents[active[-1]] = cell
                unseen.remove(active[-1])
            else:
                active.remove(cell)
        return parents

    def _build_walls(self, loops):
        """Returns the box that would shut each cell off from its parent."""
        half, doorways, walls = self.unit * float(self.random.choice([0.02, 0.05])), {}, self.scene["obstacles"]
        for cell, axis in ((cell, axis) for cell in self.cells for axis in (0, 1)):
            other = (cell[0] + 1 - axis, cell[1] + axis)
            if other not in self.parents:
                continue
            line, low = other[axis] * self.side, cell[1 - axis] * self.side
            gap = low + self.random.uniform(0, self.side - self.unit)
            spans = [(low, low + self.side), (low, gap), (gap + self.unit, low + self.side), (gap, gap + self.unit)]
            whole, *sides, door = (
                {"box": np.roll([line - half, line + half, a - half, b + half], 2 * axis).tolist()} for a, b in spans
            )
            child = cell if self.parents[cell] == other else other if self.parents[other] == cell else None
            if child:
                doorways[child] = door
            is_open = child or self.random.random() < loops
            for box in ([] if self.is_maze else sides) if is_open else [whole]:
                walls[f"wall{len(walls)}"] = box
        return doorways

    def lineage(self, cell):
        """The cells from this one back to the start's."""
        return [cell, *self.lineage(self.parents[cell])] if cell else []

    def shape(self, centre, size):
        """A disc, a box, a star or a U, which reaches about ``size`` from its centre."""
        (x, y), kind = centre.tolist(), self.random.integers(4)
        if kind == 0:
            return {"disc": [x, y, size]}
        if kind == 1:
            across, up = (size * self.random.uniform(0.6, 1, 2)).tolist()
            return {"box": [x - across, x + across, y - up, y + up]}
        star = np.exp(1j * np.linspace(0, math.tau, 10, endpoint=False)) * np.tile([1.1, 0.65], 5)
        cup = np.array([-1 - 1j, 1 - 1j, 1 + 1j, 0.6 + 1j, 0.6 + 0.6j, -0.6 + 0.6j, -0.6 + 1j, -1 + 1j]) * 0.85
        corners = (star if kind == 2 else cup) * size * np.exp(1j * self.random.uniform(0, math.tau))
        return {"polygon": (np.column_stack([corners.real, corners.imag]) + centre).tolist()}

    def spot(self, *cells):
        """A free point in one of these cells, or in any, away from those given out before."""
        cells = cells or self.cells
        for _ in range(100):
            edge = 0.5 if self.is_maze else 0.6 * self.unit / self.side
            point = (cells[self.random.integers(len(cells))] + self.random.uniform(edge, 1 - edge, 2)) * self.side
            is_apart = all(math.dist(point, other) > 0.99 * self.unit for other in self.taken)
            if is_apart and self.free.contains(shapely.Point(point).buffer(0.05 * self.unit, quad_segs=1)):
                self.taken.append(point)
                return point
        raise NoRouteError

    def place(self, name, *cells):
        """Add a region around a `spot`, and return its name."""
        self.scene["regions"][name] = self.shape(self.spot(*cells), self.unit * self.random.uniform(0.22, 0.35))
        return name

    def centre(self, name):
        return shapely.get_coordinates(geometry(self.scene["regions"][name])[0].centroid)[0]

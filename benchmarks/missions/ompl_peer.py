"""Single goals beside OMPL, with a single integrator.

OMPL keeps the same margin. It is given the best point of the goal, and a compiled check of whole motions, whose set-up
is not timed. Each check still passes through its Python bindings.
"""

import math
import time
from statistics import median

import numba
import numpy as np
import shapely
from ompl import base, geometric, util

from benchmarks.missions import cases, duties
from benchmarks.missions.floors import Floor
from benchmarks.missions.judge import Drive, length
from benchmarks.missions.mission import Mission
from benchmarks.missions.quality import MARGIN, shortest_route
from benchmarks.missions.trials import attempt
from benchmarks.speed.report import Ratio, Seconds, Table

OPTIMISERS = {"BIT*": geometric.BITstar, "Informed RRT*": geometric.InformedRRTstar}
_BUNDLE = 32  # edges under one bounding box


@numba.njit(cache=True)
def _crossings(edges, boxes, x, y, to_x, to_y, most):
    """How many edges ``(edges, 4)`` a segment crosses, up to ``most``."""
    count, dx, dy = 0, to_x - x, to_y - y
    left, bottom, right, top = min(x, to_x), min(y, to_y), max(x, to_x), max(y, to_y)
    for i in range(len(boxes)):
        if boxes[i, 0] > right or boxes[i, 1] > top or boxes[i, 2] < left or boxes[i, 3] < bottom:
            continue
        for j in range(i * _BUNDLE, min((i + 1) * _BUNDLE, len(edges))):
            ax, ay, bx, by = edges[j, 0] - x, edges[j, 1] - y, edges[j, 2] - x, edges[j, 3] - y
            if (dx * ay > dy * ax) != (dx * by > dy * bx):
                count += (ax * by > ay * bx) != ((ax - dx) * (by - dy) > (ay - dy) * (bx - dx))
                if count == most:
                    return count
    return count


class _Motions(base.MotionValidator):
    def __init__(self, information, edges, boxes):
        super().__init__(information)
        self.edges, self.boxes = edges, boxes

    def checkMotion(self, one, other):
        return not _crossings(self.edges, self.boxes, one[0], one[1], other[0], other[1], 1)


class Problem:
    """From one point to another, within a polygon of free space."""

    def __init__(self, free, start, goal):
        rings = map(shapely.get_coordinates, shapely.get_rings(free))
        self.edges = np.concatenate([np.hstack([ring[:-1], ring[1:]]) for ring in rings])
        bundles = [self.edges[i : i + _BUNDLE].reshape(-1, 2) for i in range(0, len(self.edges), _BUNDLE)]
        self.boxes = np.array([[*bundle.min(axis=0), *bundle.max(axis=0)] for bundle in bundles])
        self.bounds, self.start, self.goal = free.bounds, start.tolist(), goal.tolist()
        self._is_free(self.goal)  # compiles

    def _is_free(self, state):
        return _crossings(self.edges, self.boxes, state[0], state[1], *self.start, -1) % 2 == 0

    def solve(self, planner, cap, good_enough=None):
        """The seconds taken and the path's corners, or None. With no length that is ``good_enough``, it simplifies."""
        space, bounds = base.RealVectorStateSpace(2), base.RealVectorBounds(2)
        for axis in (0, 1):
            bounds.setLow(axis, self.bounds[axis])
            bounds.setHigh(axis, self.bounds[2 + axis])
        space.setBounds(bounds)
        setup = geometric.SimpleSetup(space)
        information = setup.getSpaceInformation()
        setup.setStateValidityChecker(self._is_free)
        motions = _Motions(information, self.edges, self.boxes)
        information.setMotionValidator(motions)
        ends = space.allocState(), space.allocState()
        for state, point in zip(ends, (self.start, self.goal), strict=True):
            state[0], state[1] = point
        setup.setStartAndGoalStates(*ends)
        objective = base.PathLengthOptimizationObjective(information)
        objective.setCostThreshold(base.Cost(good_enough or 0.0))
        setup.setOptimizationObjective(objective)
        setup.setPlanner(planner(information))
        setup.setup()
        began = time.perf_counter()
        setup.solve(float(cap))
        if not setup.haveExactSolutionPath():
            return time.perf_counter() - began, None
        if good_enough is None:
            setup.simplifySolution()
        seconds, path = time.perf_counter() - began, setup.getSolutionPath()
        return seconds, np.array([[path.getState(i)[0], path.getState(i)[1]] for i in range(path.getStateCount())])

    def solve_by_doubling(self, planner, cap, good_enough):
        """For a planner that ignores the threshold: restart with twice the time. Only the last run is charged."""
        for budget in cap / 2.0 ** np.arange(12, -1, -1):
            seconds, path = self.solve(planner, budget, good_enough)
            if path is not None and length(path) <= good_enough:
                break
        return seconds, path


def single_goals(options):
    kind = "single_integrator"
    for goal in ("pick2", "pick4"):
        yield Mission("warehouse", cases.warehouse_scene(kind), [duties.visit(goal)]), goal
    for goal in ("stop2", "stop3") if options.map else ():
        yield Mission("depot", cases.depot_scene(options.map, kind), [duties.visit(goal)]), goal
    maze = Floor(np.random.default_rng(0), kind, (15, 15), 1)
    x, y = maze.spot(max(maze.cells, key=lambda cell: len(maze.lineage(cell)))).tolist()
    scene = maze.scene | {"horizon": 600, "regions": {"goal": {"disc": [x, y, 0.3 * maze.unit]}}}
    yield Mission("maze", scene, [duties.visit("goal")]), "goal"


def _judged_length(mission, corners):
    """Infinite for no path or a bad one. The judge drives it with a vehicle that takes a piece in each step."""
    if corners is None:
        return math.inf
    unbounded = {"vx": [-math.inf, math.inf], "vy": [-math.inf, math.inf]}
    scene = mission.scene | {"dt": 1, "horizon": len(corners) - 1, "controls": unbounded}
    return math.inf if Mission("", scene, mission.duties).judge(np.diff(corners, axis=0)) else length(corners)


def _row(name, results, ours, best):
    """``results`` and ``ours`` hold seconds and a length for each seed."""
    times, lengths = zip(*results, strict=True)
    matched = sum(theirs <= own + 1e-9 and theirs < math.inf for theirs, (_, own) in zip(lengths, ours, strict=True))
    return [
        name,
        f"{sum(map(math.isfinite, lengths))} of {len(results)}",
        f"{median(lengths):.2f}",
        f"{median(lengths) / best:.4f}",
        f"{matched} of {len(results)}",
        Seconds(median(times)),
        Ratio(median(times) / median(seconds for seconds, _ in ours)),
    ]


def run(options):
    util.setLogLevel(util.LOG_NONE)
    util.RNG.setSeed(1)
    settings = {"minimize": "length", "margin": MARGIN}
    for mission, goal in single_goals(options):
        scene = mission.scene
        route, free = shortest_route(scene, goal, scene["radius"] + MARGIN, MARGIN, MARGIN)
        problem, best = Problem(free, route[0], route[-1]), length(route)
        attempt(mission, **settings)  # compiles
        trials = [attempt(mission, seed, **settings) for seed in range(options.seeds)]
        ours = [(t.seconds, length(Drive(scene, t.controls).points) if t.solved else math.inf) for t in trials]
        runs = {"RRTConnect, simplified": [problem.solve(geometric.RRTConnect, options.cap) for _ in ours]}
        for name, planner in OPTIMISERS.items():
            runs[name] = [problem.solve(planner, options.cap, own) for _, own in ours]
        runs["AORRTC"] = [problem.solve_by_doubling(geometric.AORRTC, options.cap, own) for _, own in ours]
        rows = [_row("stl-gym", ours, ours, best)]
        for name, paths in runs.items():
            rows.append(_row(name, [(seconds, _judged_length(mission, path)) for seconds, path in paths], ours, best))
        yield Table(
            f"Beside OMPL: {mission.family}, {goal}",
            ["", "Valid", "Length", "Over the shortest", "No longer than ours", "Time", "Over ours"],
            rows,
            f"Medians. The optimising planners stop at a path no longer than ours, or after {options.cap:g} s.",
        )

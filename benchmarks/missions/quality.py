"""Lengths on single goals, over the shortest path that keeps the same clearance and ends as deep in the goal."""

from collections import defaultdict
from dataclasses import replace
from statistics import median

import numpy as np
import shapely

from benchmarks.missions import cases, duties
from benchmarks.missions.generator import FAMILIES, mission
from benchmarks.missions.judge import VEHICLES, Drive, fixed_obstacles, geometry, length
from benchmarks.missions.mission import Mission
from benchmarks.missions.shortest import VisibilityGraph, free_space
from benchmarks.missions.trials import attempt, warm_up
from benchmarks.speed.report import Table, verdict

MARGIN = 0.02
_HAIR = 1e-4  # keeps the plan's own path and its deepest sample feasible


def shortest_route(scene, goal, clearance, depth, inset=0.0):
    """The shortest path from the start to ``depth`` within a convex region, and the free space that it lies in."""
    core, grown = geometry(scene["regions"][goal])
    start = scene["start"]["x"], scene["start"]["y"]
    graph = VisibilityGraph(free_space(scene, clearance, inset, arcs=8), start)
    target = core.buffer(grown - depth, quad_segs=32)
    if target.is_empty:  # GEOS drops what is nearly a point
        target = shapely.get_point(shapely.maximum_inscribed_circle(core), 0)
    return graph.route(start, target.intersection(graph.free.buffer(-_HAIR / 2))), graph.free


def excess(scene, goal, points):
    """A path's length over that of the shortest like it."""
    path = shapely.LineString(points)
    clearance = min(path.distance(core) - grown for core, grown in fixed_obstacles(scene))
    low, high = np.array([scene["limits"]["x"], scene["limits"]["y"]]).T
    inset = min((points - low).min(), (high - points).min(), clearance - scene["radius"])
    (core, grown), samples = geometry(scene["regions"][goal]), shapely.points(points)
    depths = grown - core.distance(samples) if grown else core.exterior.distance(samples) * core.contains(samples)
    route, _ = shortest_route(scene, goal, clearance - _HAIR, depths.max() - _HAIR, inset - _HAIR)
    return length(points) / length(route)


def single_goals(options):
    """Yields missions, each with the name of its goal."""
    for kind in VEHICLES:
        for goal in cases.PICKS:
            yield Mission("warehouse", cases.warehouse_scene(kind), [duties.visit(goal)]), goal
    for goal in cases.DEPOT_STOPS if options.map else ():
        yield Mission("depot", cases.depot_scene(options.map, "differential_drive"), [duties.visit(goal)]), goal
    for index in range(2 * len(VEHICLES)):
        for family in ("maze", "clutter"):
            made = mission(index * len(FAMILIES) + list(FAMILIES).index(family), options.seed)
            regions = dict(made.scene["regions"])
            goal = regions.pop("goal")
            if "polygon" in goal:  # the reference needs a convex goal
                goal = {"polygon": shapely.get_coordinates(geometry(goal)[0].convex_hull)[:-1].tolist()}
            scene = made.scene | {"regions": {"goal": goal}, "obstacles": made.scene["obstacles"] | regions}
            yield replace(made, scene=scene, duties=[duties.visit("goal")]), "goal"


def run(options):
    warm_up()
    goals = list(single_goals(options))
    for title, target, settings in [
        ("Default paths", 1.25, {}),
        (f"The shortest paths with a margin of {MARGIN}", 1.05, {"minimize": "length", "margin": MARGIN}),
    ]:
        ratios, notes = defaultdict(list), []
        for index, (each, goal) in enumerate(goals):
            trial, name = attempt(each, **settings), f"{each.family}, {each.scene['dynamics']}"
            ratio = excess(each.scene, goal, Drive(each.scene, trial.controls).points) if trial.solved else np.inf
            ratios[name].append(ratio)
            if ratio > target:
                notes.append(f"- {index}, {goal}: {ratio:.3f}; {trial.describe()}")
        rows = [
            [name, len(each), f"{median(each):.3f}", f"{max(each):.3f}", verdict(target, max(each) <= target)]
            for name, each in sorted(ratios.items())
        ]
        yield Table(f"{title}, over the shortest", ["", "Goals", "Median", "Worst", "Target"], rows, "\n".join(notes))

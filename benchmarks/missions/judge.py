"""The independent judge of motion. It imports nothing from stl_gym.

A *scene* is a world as plain data: the tables of a world file. The judge takes only a plan's controls, and drives them.
"""

import copy
import math
from functools import cache
from pathlib import Path

import numpy as np
import shapely
import yaml
from PIL import Image

TOLERANCE = 1e-7  # for rounding, since this simulation is not the planner's

VEHICLES = {
    "unicycle": (("x", "y", "theta"), ("v", "omega")),
    "differential_drive": (("x", "y", "yaw"), ("v", "omega")),
    "single_integrator": (("x", "y"), ("vx", "vy")),
    "double_integrator": (("x", "y", "vx", "vy"), ("ax", "ay")),
    "bicycle": (("x", "y", "theta", "v"), ("a", "steer")),
}


def advance(scene, state, control):
    """One Euler step. ``theta`` runs clockwise from +y, and ``yaw`` anticlockwise from +x."""
    match scene["dynamics"], state, control:
        case "unicycle", (_, _, theta), (v, omega):
            rates = v * math.sin(theta), v * math.cos(theta), omega
        case "differential_drive", (_, _, yaw), (v, omega):
            rates = v * math.cos(yaw), v * math.sin(yaw), omega
        case "single_integrator", _, (vx, vy):
            rates = vx, vy
        case "double_integrator", (_, _, vx, vy), (ax, ay):
            rates = vx, vy, ax, ay
        case "bicycle", (_, _, theta, v), (a, steer):
            rates = v * math.sin(theta), v * math.cos(theta), v * math.tan(steer), a
    return tuple(value + scene.get("dt", 1) * rate for value, rate in zip(state, rates, strict=True))


def start_state(scene):
    return tuple(scene["start"].get(name, 0.0) for name in VEHICLES[scene["dynamics"]][0])


def geometry(shape):
    """A Shapely geometry and the distance that it is grown by, so that discs stay exact."""
    if "disc" in shape:
        return shapely.Point(shape["disc"][:2]), shape["disc"][2]
    if "box" in shape:
        left, right, bottom, top = shape["box"]
        return shapely.box(left, bottom, right, top), 0.0
    return shapely.Polygon(shape["polygon"]), 0.0


@cache
def map_geometry(path):
    """The pixels of a trinary ROS map that are not free, in a frame, as one geometry."""
    about = yaml.safe_load(Path(path).read_text())
    with Image.open(Path(path).parent / about["image"]) as image:
        grey = np.asarray(image.convert("L"))[::-1] / 255
    blocked = np.pad((grey if about["negate"] else 1 - grey) > about["free_thresh"], 1, constant_values=True)
    rows, columns = np.nonzero(np.diff(blocked, axis=1, prepend=False, append=False))
    pixels = shapely.union_all(shapely.box(columns[::2], rows[::2], columns[1::2], rows[::2] + 1)).simplify(0)
    return shapely.transform(pixels, lambda points: (points - 1) * about["resolution"] + about["origin"][:2])


def fixed_obstacles(scene):
    """What stands still, as pairs like those of `geometry`. Polygons are merged, so that walls leave no seam."""
    parts = [geometry(shape) for shape in scene.get("obstacles", {}).values() if "path" not in shape]
    polygons = [core for core, grown in parts if not grown] + ([map_geometry(scene["map"])] if "map" in scene else [])
    return [part for part in parts if part[1]] + ([(shapely.union_all(polygons), 0.0)] if polygons else [])


def hits(points, core, reach):
    """For each straight piece between points, whether it comes nearer than ``reach`` to a geometry."""
    pieces = shapely.linestrings(np.stack([points[:-1], points[1:]], axis=1))
    if reach:
        return shapely.distance(pieces, core) < reach - TOLERANCE
    return shapely.distance(pieces, core.buffer(-TOLERANCE, join_style="mitre")) == 0


def length(points):
    return float(np.linalg.norm(np.diff(points, axis=0), axis=1).sum())


class Drive:
    """Where controls ``(steps, 2)`` take a scene's vehicle."""

    def __init__(self, scene, controls):
        self.scene, self.radius = scene, scene.get("radius", 0.0)
        controls, states = np.asarray(controls, float), [start_state(scene)]
        for control in controls.tolist():
            states.append(advance(scene, states[-1], control))
        self.points = np.array(states)[:, :2]
        state_names, control_names = VEHICLES[scene["dynamics"]]
        self.signals = dict(zip(state_names + control_names, [*np.array(states).T, *controls.T], strict=True))

    def since(self, step):
        """The rest of the drive."""
        rest = copy.copy(self)
        rest.points, rest.signals = self.points[step:], {name: row[step:] for name, row in self.signals.items()}
        return rest

    def _parts(self, region):
        """The geometries of a region, or of a predicate that joins regions by ``|``."""
        names = self.scene.get("predicates", {}).get(region, region).split(" | ")
        return [geometry(self.scene["regions"][name]) for name in names]

    def inside(self, region, points=None):
        """For each sample, or each of other points, whether the vehicle's centre is in a region."""
        places = shapely.points(self.points if points is None else points)
        return np.any([shapely.distance(places, core) <= grown + TOLERANCE for core, grown in self._parts(region)], 0)

    def crosses(self, region, radius=0.0):
        """For each step, whether its path comes within ``radius`` of a region."""
        return np.any([hits(self.points, core, grown + radius) for core, grown in self._parts(region)], 0)

    def faults(self):
        """Yields what is wrong, whatever the task."""
        if len(self.points) != self.scene["horizon"] + 1:
            yield f"{len(self.points) - 1} steps, not {self.scene['horizon']}"
        for name, (low, high) in {**self.scene["controls"], **self.scene.get("limits", {})}.items():
            values = self.signals[name]
            for step in np.flatnonzero(~((values >= low - TOLERANCE) & (values <= high + TOLERANCE)))[:1]:
                yield f"{name} is out of bounds at step {step}"
        for core, grown in fixed_obstacles(self.scene):
            for step in np.flatnonzero(hits(self.points, core, grown + self.radius))[:1]:
                yield f"hits an obstacle at step {step}"
        for name, shape in self.scene.get("obstacles", {}).items():
            if "path" in shape and self.meets(shape):
                yield f"hits {name}, which moves"

    def meets(self, shape):
        """Whether it hits a moving shape. Seen from the shape, the path is straight between both of their turns."""
        clock, turns = np.arange(len(self.points)) * self.scene.get("dt", 1), np.array(shape["path"], float)
        times = np.union1d(clock, turns[:, 0].clip(0, clock[-1]))
        relative = [
            np.interp(times, clock, own) - np.interp(times, turns[:, 0], its)
            for own, its in zip(self.points.T, turns.T[1:], strict=True)
        ]
        core, grown = geometry(shape)
        return hits(np.column_stack(relative), core, grown + self.radius).any()

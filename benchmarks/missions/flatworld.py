"""The nine discs of FlatWorld (Jackermeier and Abate, "DeepLTL", ICLR 2025). Its five tasks are for testing only."""

import math

import numpy as np

from benchmarks.missions import duties
from benchmarks.missions.duties import Duty, eventually
from benchmarks.missions.mission import Mission

DISCS = {
    "red1": (-1.4, 0.55, 0.4),
    "red2": (0.5, -1.3, 0.35),
    "green1": (0.7, 0.7, 0.5),
    "green2": (1.5, -0.75, 0.4),
    "magenta": (-1.1, 1.1, 0.5),
    "yellow": (-1, -1.2, 0.3),
    "orange": (-1.53, -0.5, 0.32),
    "blue": (0.1, 0, 0.8),
    "aqua": (0.8, 0.2, 0.3),
}
SCENE = {
    "dynamics": "single_integrator",
    "controls": {"vx": [-0.0566, 0.0566], "vy": [-0.0566, 0.0566]},
    "regions": {name: {"disc": list(disc)} for name, disc in DISCS.items()},
    "predicates": {"red": "red1 | red2", "green": "green1 | green2"},
}


def nested():
    """A task that is not among the five, in a world that earlier releases can read too."""
    task = [
        duties.in_order(["magenta", "yellow", "aqua", "orange", "green"]),
        duties.key_before_door("yellow", "blue"),
        duties.avoid("red"),
    ]
    return Mission("nested", SCENE | {"horizon": 200, "start": {"x": 0, "y": 1.5}}, task)


def _in(drive, *regions, points=None):
    return np.all([drive.inside(region, points) for region in regions], axis=0)


def _until(drive, banned, goal, also=True, lifted=None):
    """Whether ``!banned Ux (goal & also)`` holds. ``lifted`` marks samples at which the ban does not apply.

    If the sample that ends it is banned, the path there must be in the goal's regions no later than in a banned one.
    """
    applies = np.ones(len(drive.points), bool) if lifted is None else ~lifted
    is_banned = np.any([drive.inside(region) for region in banned], axis=0) & applies
    crosses = np.any([drive.crosses(region) for region in banned], axis=0) & applies[:-1] & applies[1:]
    ends = np.flatnonzero(_in(drive, *goal) & also)
    if not len(ends) or not (end := ends[0]):
        return bool(len(ends))
    if is_banned[:end].any() or crosses[: end - 1].any():
        return False
    if not is_banned[end]:
        return not crosses[end - 1]
    points = np.linspace(drive.points[end - 1], drive.points[end], 1000)
    trespass = np.any([drive.inside(region, points) for region in banned], axis=0)
    return _in(drive, *goal, points=points).argmax() <= trespass.argmax()


def _first(drive):
    then = eventually(_in(drive, "blue", "green") & eventually(drive.inside("yellow")))
    return (_in(drive, "red", "magenta") & then).any()


def _second(drive):
    from_step = np.flatnonzero(drive.inside("orange"))
    return any(_until(drive.since(step), ["red"], ["magenta"]) for step in from_step)


def _third(drive):
    later = drive.inside("orange") & eventually(_in(drive, "red", "magenta"))
    return _until(drive, ["red"], ["green", "blue", "aqua"]) and later.any()


def _fourth(drive):
    return _until(drive, ["yellow", "orange"], ["green", "blue"]) and _until(drive, ["green"], ["magenta"])


def _fifth(drive):
    lifted, orange = eventually(drive.inside("magenta")), eventually(drive.inside("orange"))
    return _until(drive, ["blue"], ["yellow"], True, lifted) or _until(
        drive, ["blue"], ["green", "blue"], orange, lifted
    )


TASKS = [
    Duty("F (red & magenta & F (blue & green & F yellow))", _first),
    Duty("F (orange & (!red Ux magenta))", _second),
    Duty("(!red Ux (green & blue & aqua)) & F (orange & F (red & magenta))", _third),
    Duty("((!yellow & !orange) Ux (green & blue)) & (!green Ux magenta)", _fourth),
    Duty("(blue -> F magenta) Ux (yellow | (green & blue & F orange))", _fifth),
]


def published(seed):
    """The five tasks, each from a random place outside all discs."""
    random = np.random.default_rng(seed)
    for number, task in enumerate(TASKS, 1):
        while True:
            x, y = random.uniform(-2, 2, 2).tolist()
            if all(math.dist((x, y), disc[:2]) > disc[2] for disc in DISCS.values()):
                break
        scene = SCENE | {"horizon": 500, "start": {"x": x, "y": y}, "limits": {"x": [-2, 2], "y": [-2, 2]}}
        yield Mission(f"task {number}", scene, [task])

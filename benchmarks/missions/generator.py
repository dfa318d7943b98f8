"""Seeded missions that are feasible by construction.

A plain follower drives each one first. Deadlines and the horizon are its times plus 25 to 60%, and the judge must
accept its drive. A draw that it cannot drive in 1,000 steps, slack included, is drawn again.
"""

import itertools
import math
from contextlib import suppress

import numpy as np
import shapely

from benchmarks.missions import duties
from benchmarks.missions.floors import Floor
from benchmarks.missions.follower import MOST_STEPS, Follower
from benchmarks.missions.judge import VEHICLES, Drive, length
from benchmarks.missions.mission import Mission
from benchmarks.missions.shortest import NoRouteError

HELD_OUT_SEED = 2718


class Draft:
    """A mission in the making: a floor, and the follower's drive on it so far."""

    def __init__(self, random, kind, layout):
        self.random, self.slack = random, random.uniform(1.25, 1.6)
        self.floor = Floor(random, kind, **layout)
        self.scene = self.floor.scene
        self.follower = Follower(self.scene, self.floor.room)

    def allow(self, steps):
        return math.ceil(steps * self.slack)

    def places(self, fewest, most):
        return [self.floor.place(f"stop{index}") for index in range(self.random.integers(fewest, most + 1))]

    def far_place(self, name="goal"):
        cells = sorted(self.floor.cells, key=lambda cell: -len(self.floor.lineage(cell)))
        return self.floor.place(name, *cells[: 1 + len(cells) // 10])

    def route(self, name):
        return self.floor.graph.route(self.follower.state[:2], self.floor.centre(name))

    def go(self, name):
        """Drive to a region, and return the step of arrival."""
        self.follower.follow(self.route(name))
        return self.follower.steps

    def go_nearest_first(self, names):
        """Yields each name on arrival."""
        left = list(names)
        while left:
            left.remove(name := min(left, key=lambda name: length(self.route(name))))
            self.go(name)
            yield name


def single_goal(draft):
    arrival = draft.go(draft.far_place())
    return [duties.visit("goal", (0, draft.allow(arrival)) if draft.random.random() < 0.3 else None)]


def keys(draft):
    """Most doors are on the way to the goal. Each key lies behind the door before its own, where it can."""
    floor, random = draft.floor, draft.random
    lineages = {cell: floor.lineage(cell) for cell in floor.cells}
    way = max(lineages.values(), key=len)
    odds = np.array([30.0 if cell in way[:-2] else 1.0 for cell in floor.doorways])
    count = min(random.choice([1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 10, 10]), len(odds))
    shut = [list(floor.doorways)[i] for i in sorted(random.choice(len(odds), count, False, odds / odds.sum()))]
    seen, pairs = set(), []
    for index, cell in enumerate(shut):
        reached = {each for each in floor.cells if not set(lineages[each]) & set(shut[index:])}
        spare = {each for each in reached if not floor.is_maze or _is_spare(floor, each)} - {way[0]}
        key = floor.place(f"key{index}", *sorted(spare - seen - set(way) or spare - seen or spare or reached))
        draft.scene["regions"][f"door{index}"] = floor.doorways[cell]
        draft.go(key)
        pairs.append(duties.key_before_door(key, f"door{index}"))
        seen = reached
    draft.go(floor.place("goal", way[0]))
    return [duties.visit("goal"), *pairs]


def _is_spare(floor, cell):
    return all(tuple(point // floor.side) != cell for point in floor.taken)


def clutter(draft):
    """A goal across a yard, where some of the clutter is forbidden by the formula instead."""
    across = max((draft.floor.spot() for _ in range(5)), key=lambda p: math.dist(p, draft.floor.start))
    draft.scene["regions"]["goal"] = draft.floor.shape(across, 0.3 * draft.floor.unit)
    draft.go("goal")
    banned = list(draft.scene["obstacles"])[: draft.random.integers(7)]
    draft.scene["regions"] |= {name: draft.scene["obstacles"].pop(name) for name in banned}
    return [duties.visit("goal"), *map(duties.avoid, banned)]


def ordered(draft):
    stops = draft.places(2, 7)
    for stop in stops:
        draft.go(stop)
    return [duties.in_order(stops)]


def any_order(draft):
    return [duties.visit(stop) for stop in sorted(draft.go_nearest_first(draft.places(3, 8)))]


def windows(draft):
    """Some windows open only after the follower could have come, so that it waits."""
    visits = []
    for stop in draft.random.permutation(draft.places(2, 5)).tolist():
        draft.go(stop)
        draft.follower.rest(draft.random.choice([0, 0, 10, 25]))
        now = draft.follower.steps
        visits.append(duties.visit(stop, (int(now * draft.random.uniform(0.8, 1)), draft.allow(now))))
    return sorted(visits, key=lambda duty: duty.text.split()[-1])


def dwell(draft):
    visits = {}
    for stop in draft.go_nearest_first(draft.places(2, 4)):
        draft.follower.rest(stay := draft.random.integers(3, 21))
        visits[stop] = duties.visit(stop, stay=stay)
    return [visits[stop] for stop in sorted(visits)]


def patrol(draft):
    stops = list(draft.go_nearest_first(draft.places(2, 4)))
    arrivals = [draft.follower.steps] * len(stops)
    period, first_lap = draft.follower.steps, draft.follower.steps
    for lap in range(draft.random.integers(2, 5)):
        times = [draft.go(stop) for stop in stops]
        period = max(period, *np.subtract(times, arrivals), times[-1] - first_lap if lap == 0 else 0)
        arrivals = times
    period = draft.allow(period)
    until = min(arrivals)
    draft.scene["horizon"] = max(until + period, draft.follower.steps)
    return [duties.patrol(stop, until, period) for stop in sorted(stops)]


def response(draft):
    """Each call must be made, and answered in time at its own place or at a shared one."""
    calls, answers, rules = draft.places(1, 3), [], []
    for call in calls:
        if not answers or draft.random.random() < 0.5:
            answers.append(draft.floor.place(f"base{len(answers)}"))
        called = draft.go(call)
        # The duty starts at the region's edge, a few steps before its centre.
        rules += [
            duties.visit(call),
            duties.respond(call, answers[-1], draft.allow(draft.go(answers[-1]) - called + 3)),
        ]
    return rules


def choice(draft):
    """One of several errands, of which some may be sealed off or too far; then the goal."""
    stops = draft.places(4, 6)
    errands = [stops[i : i + 2] for i in range(0, len(stops), 2)]
    chosen = draft.random.integers(len(errands))
    for stop in errands[chosen]:
        draft.go(stop)
    if draft.random.random() < 0.5:
        draft.scene["obstacles"]["seal"] = {
            "disc": [*draft.floor.centre(errands[chosen - 1][0]).tolist(), 0.5 * draft.floor.unit]
        }
    draft.go(draft.far_place())
    return [duties.either(*map(duties.in_order, errands)), duties.visit("goal")]


def slow_zone(draft):
    follower, unit = draft.follower, draft.floor.unit
    middle = shapely.LineString(draft.route(draft.far_place())).interpolate(
        draft.random.uniform(0.3, 0.8), normalized=True
    )
    zone = middle.buffer(unit * draft.random.uniform(0.8, 2)).envelope
    draft.scene["regions"]["zone"] = {"box": [zone.bounds[i] for i in (0, 2, 1, 3)]}
    most = float(f"{follower.top_speed * draft.random.uniform(0.3, 0.6):.3g}")
    ahead = draft.scene["radius"] + follower.top_speed * follower.dt * (5 if follower.has_inertia else 1.5)
    follower.speed_limit = lambda at: 0.95 * most if zone.dwithin(shapely.Point(at.real, at.imag), ahead) else math.inf
    draft.go("goal")
    signals = ["vx", "vy"] if follower.kind.endswith("integrator") else ["v"]
    return [duties.visit("goal"), duties.slow_in("zone", signals, most)]


def moving(draft):
    """Shapes shuttle across the route, timed to hit a follower that sets off at once. This one waits first."""
    follower, random, unit = draft.follower, draft.random, draft.floor.unit
    follower.rest(delay := random.integers(8, 20))
    stops = [*draft.places(0, 1), draft.far_place()]
    for stop in stops:
        draft.go(stop)
    points, wanted, added = np.array(follower.points), random.integers(1, 6), 0
    drive = Drive(draft.scene, follower.controls)
    for _ in range(40):
        step, half = random.integers(delay + 2, max(len(points) - 1, delay + 3)), random.integers(10, 30)
        angle, reach = random.uniform(0, math.tau), unit * random.uniform(1, 3)
        ends = reach * np.array([[math.cos(angle), math.sin(angle)]]) * [[1], [-1]]
        turns = range(-1 - step // half, 2 * len(points) // half + 2)
        path = [[float((step - delay + (turn + 0.5) * half) * follower.dt), *ends[turn % 2].tolist()] for turn in turns]
        shape = draft.floor.shape(points[min(step, len(points) - 1)], unit * random.uniform(0.15, 0.35)) | {
            "path": path
        }
        drive.radius = draft.scene["radius"] + draft.floor.room / 2
        if added < wanted and not drive.meets(shape):
            draft.scene["obstacles"][f"mover{added}"] = shape
            added += 1
    if not added:
        raise NoRouteError
    draft.scene["horizon"] = draft.allow(follower.steps)
    return [duties.in_order(stops)]


def _maze(random):
    across = min(random.integers(5, 18), 15)
    return {"cells": (across, max(5, across - random.choice([0, 0, 2]))), "side": 1}


def _rooms(random):
    return {"cells": random.integers(2, 5, 2), "side": random.uniform(3, 5), "clutter": random.integers(3)}


def _yard(random):
    return {
        "cells": (1, 1),
        "side": (side := random.uniform(8, 16)),
        "clutter": int(side**2 * random.uniform(0.1, 0.25)),
    }


def _any(random):
    layout = random.choice([_rooms, _rooms, _yard, _maze])(random)
    return layout | {"loops": 0.3} | ({"cells": random.integers(5, 10, 2)} if layout["side"] == 1 else {})


def _linked_rooms(random):
    return _rooms(random) | {"loops": 0.3}


FAMILIES = {
    "maze": (_maze, single_goal),
    "keys": (_rooms, keys),
    "maze_keys": (_maze, keys),
    "clutter": (_yard, clutter),
    "ordered": (_any, ordered),
    "any_order": (_any, any_order),
    "windows": (_any, windows),
    "dwell": (_any, dwell),
    "patrol": (_any, patrol),
    "response": (_any, response),
    "choice": (_any, choice),
    "slow_zone": (_linked_rooms, slow_zone),
    "moving": (_linked_rooms, moving),
}


def mission(number, seed=HELD_OUT_SEED):
    """One mission. Any 65 numbers in a row have each family with each vehicle."""
    random = np.random.default_rng([seed, number])
    family, kind = list(FAMILIES)[number % len(FAMILIES)], list(VEHICLES)[number % len(VEHICLES)]
    draw_layout, write_task = FAMILIES[family]
    for attempt in itertools.count():
        if attempt % 10 == 0:  # not at each failure, which would favour small floors
            layout = draw_layout(random)
        with suppress(NoRouteError):
            draft = Draft(random, kind, layout)
            task, follower = write_task(draft), draft.follower
            needed = draft.allow(follower.steps)
            horizon = draft.scene.setdefault("horizon", max(needed, MOST_STEPS) if random.random() < 0.1 else needed)
            follower.rest(horizon - follower.steps)
            made = Mission(family, draft.scene | {"horizon": int(horizon)}, task, np.array(follower.controls))
            if not made.judge(made.witness):
                return made


def missions(count, seed=HELD_OUT_SEED):
    """Yields the first ``count`` missions of a seed."""
    return (mission(number, seed) for number in range(count))

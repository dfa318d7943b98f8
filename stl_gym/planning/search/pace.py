"""How fast a vehicle can follow a path. All is measured by simulation, so it serves any dynamics. Units are steps."""

import math
from collections.abc import Callable, Iterator
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.ndimage import minimum_filter1d
from scipy.spatial import ConvexHull, QhullError

from stl_gym.world.world import World

_PROBE_STEPS = 150
_SHARES = (0.06, 0.12, 0.2, 0.3, 0.4, 0.55, 0.75, 1.0)


class Envelope:
    """What steady controls make a vehicle do from its start.

    Attributes:
        top_speed: the longest step.
        acceleration: the change in a step's length; infinite if the controls set the speed.
        turn_rate: radians a step; infinite if it has no heading.
        turn_radius: 0 if it can turn on the spot.
        reverse_speed: the longest step backwards, if it has a known heading.
        inputs: states and controls that were met, ``(probes, inputs)``.
        speeds: the length of the step from each.
    """

    def __init__(self, world: World, start: np.ndarray) -> None:
        vehicle, rest = world.vehicle, world.vehicle.rest_action
        signs = np.array(
            list(product((-1, 0, 1), repeat=len(rest)))
            if len(rest) < 5
            else np.vstack([np.eye(len(rest)), -np.eye(len(rest))])
        )
        extremes = np.where(signs == 0, rest, signs)
        actions = np.concatenate([rest + share * (extremes - rest) for share in _SHARES])
        actions = np.repeat(actions[:, None], min(max(world.horizon, 3), _PROBE_STEPS), axis=1)
        states = world.simulate(start, actions)
        is_within = states == states.clip(*world.state_limits.T)
        is_within[..., world.position] = np.isfinite(states[..., world.position])
        is_valid = np.logical_and.accumulate(is_within.all(axis=2), axis=1)[:, :-1]
        moves = np.nan_to_num(np.diff(states[..., world.position], axis=1))
        speeds = np.linalg.norm(moves, axis=2)
        self.top_speed = float(speeds[is_valid].max()) or 1e-9
        self.speeds = speeds[is_valid]
        self.inputs = np.concatenate([states[:, :-1], world.to_controls(actions)], axis=2)[is_valid]
        self.acceleration = self.turn_rate = math.inf
        if np.ptp(moves[:, 0], axis=0).max() < 0.3 * self.top_speed:
            alone = moves[-len(signs) :][abs(signs).sum(axis=1) == 1]
            changes = np.linalg.norm(alone[:, 1] - alone[:, 0], axis=1)
            self.acceleration = float(changes[changes >= 0.1 * changes.max()].min()) or math.inf
        self.turn_radius, self.reverse_speed, self._hull = 0.0, 0.0, None
        if vehicle.heading is not None:
            bearings = vehicle.bearing(states[:, :-1, vehicle.heading])
            backwards = -(moves[..., 0] * np.sin(bearings) + moves[..., 1] * np.cos(bearings))[is_valid].min()
            self.reverse_speed = float(backwards) if backwards > 0.05 * self.top_speed else 0.0
        angles = [world.dynamics.states.index(name) for name in world.dynamics.angles]
        if (heading := next(iter(angles), None) if vehicle.heading is None else vehicle.heading) is not None:
            turns = abs(np.diff(states[..., heading], axis=1))[is_valid]
            self.turn_rate = float(turns.max()) or math.inf
            radii = self.speeds[turns > 1e-9] / turns[turns > 1e-9]
            self.turn_radius = float(radii.min()) if len(radii) and radii.min() > 1e-6 * self.top_speed else 0.0
        else:
            self._hull = _hull_around_zero(moves[is_valid])

    def speed_towards(self, directions: np.ndarray) -> np.ndarray:
        """The top speed along unit vectors ``(directions, 2)``."""
        if self._hull is None:
            return np.full(len(directions), self.top_speed)
        return 1 / (directions @ self._hull.T).max(axis=1)


class Style(NamedTuple):
    """How boldly to drive."""

    share: float  # of the top speed and of the acceleration
    straying: float  # how far from the path it may go in a bend, in margins
    sharpest: float  # the angle from which a car turns round before a leg; twice this if it cannot reverse


class Pace:
    """Times paths for a vehicle of this ``radius``, which keep this ``margin`` from walls.

    Attributes:
        bend: the length over which it may round a corner.
        slack: by how many steps it may be early or late, among things that move.
    """

    def __init__(self, envelope: Envelope, style: Style, margin: float, radius: float) -> None:
        self.envelope, self.share, self.sharpest = envelope, style.share, style.sharpest
        self.tolerance, self.bend = style.straying * margin, 1.5 * (margin + radius) * max(style.straying, 1) ** 0.5
        self.slack = 0.5 + min(envelope.top_speed / envelope.acceleration + 2, 6) / 4 / max(4 * style.straying, 1)

    def turns(self, bearing: float, wanted: float) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Ways to turn to a bearing and end at the same place, the quickest first: each step's offset and bearing."""
        envelope, angle = self.envelope, math.remainder(wanted - bearing, 2 * math.pi)
        if not envelope.turn_radius or abs(angle) < self.sharpest * (1 if envelope.reverse_speed else 2):
            steps = abs(angle) / envelope.turn_rate / self.share - 0.3
            if envelope.turn_radius:  # time to make up for swinging wide
                steps = 2 * math.sqrt(
                    envelope.turn_radius * abs(angle) ** 3 / 4 / min(envelope.acceleration, envelope.top_speed)
                )
            yield np.zeros((max(math.ceil(steps), 0), 2)), np.full(max(math.ceil(steps), 0), np.nan)
            return
        # Three arcs end where they began if the middle one turns by this much, or by a full circle less this.
        for parts in (1, 2, 4) if envelope.reverse_speed else ():
            middle = 2 * math.asin(math.sin(angle / parts / 2) / 2)
            outer = (angle / parts - middle) / 2
            yield from (
                self._arcs(bearing, [(outer, gear), (middle, -gear), (outer, gear)] * parts) for gear in (1, -1)
            )
        for turn in (angle, angle - math.copysign(2 * math.pi, angle)):
            middle = math.copysign(2 * math.pi, turn) - 2 * math.asin(math.sin(turn / 2) / 2)
            yield self._arcs(bearing, [((turn - middle) / 2, 1), (middle, 1), ((turn - middle) / 2, 1)])

    def _arcs(self, bearing: float, arcs: list[tuple[float, int]]) -> tuple[np.ndarray, np.ndarray]:
        """Each arc is a turn in radians, and a gear of 1 or -1. The car halts between them."""
        envelope, place, places, bearings = self.envelope, np.zeros(2), [], []
        for turn, gear in arcs:
            radius, top = 1.15 * envelope.turn_radius, envelope.top_speed if gear > 0 else envelope.reverse_speed
            length = radius * abs(turn)
            steps = (
                max(1.5 * length / top, 2.2 * math.sqrt(length / envelope.acceleration), 1.5 * abs(turn)) / self.share
            )
            shares = np.linspace(0, 1, math.ceil(steps) + 1)[1:]
            angles = bearing + turn * shares**2 * (3 - 2 * shares)
            chords = np.column_stack([math.cos(bearing) - np.cos(angles), np.sin(angles) - math.sin(bearing)])
            places.append(place + gear * math.copysign(radius, turn) * chords)
            bearings.append(angles)
            place, bearing = places[-1][-1], bearing + turn
        return np.concatenate(places), np.concatenate(bearings)

    def along(self, corners: np.ndarray, speed_limits: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """The place ``(steps, 2)`` after each step of a leg from rest to rest."""
        envelope, ways = self.envelope, np.diff(corners, axis=0)
        lengths = np.linalg.norm(ways, axis=1) + 1e-300
        at_corners = np.append(0, lengths.cumsum())
        grain = min(envelope.top_speed, self.bend) / 3
        marks = np.linspace(0, at_corners[-1], int(np.clip(at_corners[-1] / grain, 8, 4000)))
        sides = (at_corners.searchsorted(marks, "right") - 1).clip(max=len(ways) - 1)
        top = self.share * envelope.speed_towards(ways / lengths[:, None]).clip(max=envelope.top_speed)[sides]
        limits = speed_limits(_at(marks, at_corners, corners))
        if np.isfinite(limits).any():  # a step that only begins or ends in a slow zone counts too
            limits = minimum_filter1d(limits, 2 * int(min(1.5 * top.max(), 4 * limits.min()) / marks[1] + 1) + 1)
        turned = np.append(0, abs(np.diff(np.unwrap(np.arctan2(*ways.T)))).cumsum())
        ahead, behind = (turned[at_corners[1:-1].searchsorted(marks + x * self.bend / 2)] for x in (1, -1))
        curvature = (ahead - behind) / self.bend + 1e-12
        acceleration = min(0.8 * self.share * envelope.acceleration, 1e3 * envelope.top_speed)
        sideways = min(acceleration, 8 * self.tolerance)
        bends = np.minimum(np.sqrt(sideways / curvature), self.share * envelope.turn_rate / curvature)
        bends /= np.maximum(curvature * envelope.turn_radius, 1) ** 0.5  # a car's way round is longer
        squares = np.minimum(np.minimum(top, limits), bends) ** 2
        if envelope.acceleration < math.inf:
            squares[[0, -1]] = 0
        gains = 2 * acceleration * marks
        squares = np.minimum.accumulate(squares - gains) + gains
        speeds = np.sqrt((np.minimum.accumulate((squares + gains)[::-1])[::-1] - gains).clip(0)) + 1e-300
        times = np.append(0, np.cumsum(2 * marks[1] / (speeds[1:] + speeds[:-1])))
        count = int(np.clip(math.ceil(min(times[-1], 1e5) - 1e-6), 1, 1e5))
        places = _at(np.interp(np.linspace(0, times[-1], count + 1)[1:], times, marks), at_corners, corners)
        # With inertia, a control moves the vehicle only in the step after.
        return places if envelope.acceleration == math.inf else np.vstack([corners[:1], places])


def _at(marks: np.ndarray, at_corners: np.ndarray, corners: np.ndarray) -> np.ndarray:
    return np.column_stack([np.interp(marks, at_corners, column) for column in corners.T])


def _hull_around_zero(points: np.ndarray) -> np.ndarray | None:
    """The sides ``a`` of the convex hull, as ``a · point <= 1``."""
    try:
        sides = ConvexHull(points).equations
    except QhullError:
        return None
    return sides[:, :2] / -sides[:, 2:] if sides[:, 2].max() < -1e-6 * abs(points).max() else None

"""A plain waypoint follower for the five vehicles. Its drives prove that generated missions are feasible."""

import math

import numpy as np

from benchmarks.missions.judge import advance, start_state
from benchmarks.missions.shortest import NoRouteError

MOST_STEPS = 1000


class Follower:
    """Drives from a scene's start, and records its `controls` and `points`.

    Args:
        room: how far it may stray from a route.
    """

    def __init__(self, scene, room):
        self.scene, self.room, self.dt, self.kind = scene, room, scene["dt"], scene["dynamics"]
        self.state, self.controls = start_state(scene), []
        self.points = [self.state[:2]]
        self.has_inertia = self.kind in ("double_integrator", "bicycle")
        self.bounds = list(scene["controls"].values())
        speeds = {**scene["controls"], **scene["limits"]}
        self.top_speed = speeds.get("v", speeds.get("vx"))[1] * (0.97 if self.has_inertia else 1)  # off its limit
        self.speed_limit = lambda point: math.inf

    @property
    def steps(self):
        return len(self.controls)

    def follow(self, route):
        """Drive along corners ``(corners, 2)``, to near the last."""
        corners = [complex(*corner) for corner in route]
        for before, corner, after in zip(corners, corners[1:], [*corners[2:], None], strict=False):
            turn = math.pi if after is None else abs(np.angle((after - corner) * (corner - before).conjugate()))
            exit_speed = math.sqrt(self.bounds[0][1] * self.room) * max(math.cos(turn), 0) / max(turn, 0.3)
            while abs(corner - self._committed()) > self.room / 2:
                self._apply(self._towards(corner, corner if after is None else after, exit_speed))
        if self.has_inertia:
            self.rest(1)

    def rest(self, steps):
        for _ in range(steps):
            brake = {"double_integrator": self.state[2:], "bicycle": (self.state[-1], 0)}.get(self.kind, (0, 0))
            self._apply([-speed / self.dt for speed in brake])

    def _committed(self):
        """With inertia, the next position is already decided."""
        return complex(*(advance(self.scene, self.state, (0, 0)) if self.has_inertia else self.state)[:2])

    def _apply(self, control):
        if self.steps >= MOST_STEPS:
            raise NoRouteError
        self.controls.append([min(max(u, low), high) for u, (low, high) in zip(control, self.bounds, strict=True)])
        self.state = advance(self.scene, self.state, self.controls[-1])
        self.points.append(self.state[:2])

    def _turn_to(self, way):
        bearing = (
            math.atan2(way.imag, way.real) if self.kind == "differential_drive" else math.atan2(way.real, way.imag)
        )
        return math.remainder(bearing - self.state[2], math.tau)

    def _towards(self, corner, after, exit_speed):
        here, dt, most = self._committed(), self.dt, self.bounds[0][1]
        way = corner - here
        top = min(self.top_speed, self.speed_limit(here))
        if self.kind.endswith("integrator"):
            top *= abs(way) / max(abs(way.real), abs(way.imag))  # each axis has its own bound
        speed = min(top, abs(way) / dt)
        if self.has_inertia:
            speed = min(speed, math.sqrt(exit_speed**2 + 2 * most * abs(way) + (most * dt / 2) ** 2) - most * dt / 2)
        velocity = speed * way / abs(way)
        if self.kind == "single_integrator":
            return velocity.real, velocity.imag
        if self.kind == "double_integrator":
            change = (velocity - complex(*self.state[2:])) / dt
            change /= max(1, abs(change.real) / most, abs(change.imag) / most)
            return change.real, change.imag
        turn = self._turn_to(way)
        if self.kind == "bicycle":
            return self._steer(turn, abs(way), speed)
        speed *= math.cos(turn) * (abs(turn) < 0.4)
        there = complex(*advance(self.scene, self.state, (speed, 0))[:2])
        return speed, self._turn_to((corner if abs(corner - there) > self.room / 2 else after) - there) / dt

    def _steer(self, turn, distance, speed):
        """Creep through sharp turns, and back up while the corner is behind or within the turning circle."""
        v, circle = self.state[3], 1 / math.tan(self.bounds[1][1])
        turned = math.atan(turn / (v * self.dt)) if abs(v) > 1e-9 else 0.0
        left = abs(turn) - abs(v) * self.dt / circle
        if left > 0.2:
            speed = min(speed, 0.7 * circle / self.dt)
            speed *= -1 if left > math.pi / 2 or distance < 2 * circle * math.sin(left) else 1
        return (max(speed, -self.top_speed / 2) - v) / self.dt, turned

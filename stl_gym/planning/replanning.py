"""Model predictive control: track a plan, judge the predicted trace exactly, and plan again if that fails."""

import math
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from stl_gym.errors import StlGymError
from stl_gym.logic.formula import Formula
from stl_gym.planning.costs import Aim
from stl_gym.planning.planner import plan_suite
from stl_gym.planning.problems import Problems
from stl_gym.planning.refinement import replan
from stl_gym.planning.remainder import remaining_formula, remaining_world
from stl_gym.planning.search.margins import Margins
from stl_gym.planning.search.mission import Mission
from stl_gym.planning.search.obligations import Task
from stl_gym.planning.tracking import Tracker
from stl_gym.seeds import stream
from stl_gym.world.scoring import CLEARANCE, LIMIT_MARGIN, with_radius
from stl_gym.world.suite import Suite
from stl_gym.world.world import World, WorldLike

_SHORT_HORIZON = 40  # steps, up to which gradients alone do well on an open floor
_EFFORT, _STIFFNESS = 0.1, 10.0  # where a miss of the plan's longest step costs 1
_KEPT = 0.8  # of each margin that the plan has
_TOLERATED = 0.4  # of the expected robustness: below it, the plan is repaired
_STEPS_TO_GET_OUT = 6  # of the vehicle's radius of an obstacle


def is_short_and_open(world: World) -> bool:
    """Whether gradient ascent on all remaining actions, at each step, is the better feedback."""
    return world.horizon <= _SHORT_HORIZON and not world.has_walls


class _Prediction(NamedTuple):
    is_safe: bool  # from here on
    is_satisfied: bool
    robustness: float


class Replanner:
    """Feedback for one formula, to step in a loop of your own: ``control = replanner.step(state)``.

    The first step plans from the state that it is given. Each later one is ``world.dt`` seconds after the last.

    Args:
        formula: what to satisfy.
        world: a `World`, a built-in one's name or a TOML file.
        rules: as for `Suite.load`.
        seed: of the first plan.

    Attributes:
        steps: how many it has taken in this episode.
        repairs: at how many of them it looked for a new plan.
    """

    _tracker: Tracker
    _hinges: np.ndarray
    _arrival: int  # the step at which the plan comes to rest

    def __init__(
        self, formula: str | Formula, world: WorldLike = "paper", *, rules: str | None = None, seed: int = 0
    ) -> None:
        self._suite, self._seed = Suite.load([formula], world, rules), seed
        self._suite.check_drivable()
        stream(seed, "planning")  # a bad seed raises here, not in the user's loop
        self.world = world = self._suite.world
        self._task = Task(with_radius(self._suite[0], world), world.horizon, self._suite.rules.duties)
        self._margins = Margins(self._task, world, self._suite.rules)
        self._seconds = world.dt * np.arange(world.horizon + 1)
        self.reset()

    def reset(self) -> None:
        """Begin a new episode, with the world's clock at 0."""
        self.steps = self.repairs = self._next_repair = self._failures = 0

    def step(self, state: ArrayLike) -> np.ndarray:
        """The control ``(controls,)`` to hold for one step from the measured ``state``, both in the world's units."""
        return self.world.to_controls(self.act(state))

    def act(self, state: ArrayLike) -> np.ndarray:
        """As `step`, but the control is scaled to [-1, 1], as environments take it."""
        world, now = self.world, self.steps
        if now >= world.horizon:
            raise StlGymError(
                f"The episode is over: the world's horizon is {world.horizon} steps. "
                "Call reset() for a new one, or give the world a longer horizon."
            )
        state = world.vehicle.check_state(state).copy()
        if state.ndim != 1:
            raise StlGymError(f"A Replanner takes one state at a time, not an array of shape {state.shape}.")
        if not now:
            self._begin(state)
        tracker = self._tracker
        angles = [world.dynamics.states.index(name) for name in world.dynamics.angles]
        state[angles] -= math.tau * np.rint((state - tracker.states[now])[angles] / math.tau)  # sensors wrap them
        self._states[now] = state
        if obstacles := world.floor.obstacles:
            contact = obstacles.along(state[None, world.position], self._seconds[now, None])
            self._clearance = float(contact.distances[0]) - world.radius
        self._actions[now:] = self._choose()
        self.steps += 1
        return self._actions[now].copy()

    @property
    def prediction(self) -> np.ndarray:
        """The states ``(horizon + 1, states)``: those measured so far, then those that it expects."""
        self._require_a_step()
        return self._trace(self._actions[self.steps - 1 :], self.steps - 1)[0]

    @property
    def on_course(self) -> bool:
        """Whether `prediction` satisfies the formula and meets no obstacle from the last step on."""
        self._require_a_step()
        return all(self._predict(self._actions[self.steps - 1 :], self.steps - 1)[:2])

    def _require_a_step(self) -> None:
        if not self.steps:
            raise StlGymError("There is no prediction before the first step.")

    def _begin(self, state: np.ndarray) -> None:
        world = self.world
        start = self._nearest_free(state)
        plans = plan_suite(self._suite, start=state if start is None else start, seed=self._seed)
        self._states, self._actions = plans.states[0, 0].copy(), plans.actions[0, 0].copy()
        self._adopt(self._states[0], self._actions)
        self._expected = float(plans.robustness[0, 0])
        self._next_repair = world.horizon if plans.impossible[0, 0] and not world.noise else 1

    def _choose(self) -> np.ndarray:
        """The remaining actions."""
        now, tracker = self.steps, self._tracker
        if now >= self._arrival and self._can_rest():
            return self._resting()
        tracker.states[now] = self._states[now]
        tracker.improve(self._hinges, 6, slice(now, None))
        actions = tracker.actions[now:]
        predicted = self._predict(actions, now)
        is_good = predicted.is_safe and predicted.is_satisfied and predicted.robustness >= _TOLERATED * self._expected
        if is_short_and_open(self.world) and not (is_good and now >= self._arrival):
            polished = self._polished(actions)
            if (other := self._predict(polished, now)) > predicted:
                actions, predicted = polished, other
                self._adopt(self._states[now], actions)
            is_good = predicted.is_satisfied
        if is_good or now < self._next_repair or (start := self._nearest_free(self._states[now])) is None:
            return actions
        return self._repair(start, actions, predicted)

    def _repair(self, start: np.ndarray, actions: np.ndarray, best: _Prediction) -> np.ndarray:
        now, kept = self.steps, (self._tracker, self._hinges, self._arrival)
        for origin, plan in self._new_plans(start, actions):
            tracker = self._adopt(origin, plan)
            tracker.states[now] = self._states[now]
            tracker.improve(self._hinges, 12, slice(now, None))
            predicted = self._predict(tracker.actions[now:], now)
            # Where the past sets the robustness, they tie, and the plan that begins here is the better one.
            if predicted > best or (predicted == best and origin is start):
                actions, best, kept = tracker.actions[now:], predicted, (tracker, self._hinges, self._arrival)
                if predicted.is_safe and predicted.is_satisfied:
                    break
        self._tracker, self._hinges, self._arrival = kept
        # A mission that is lost must not cost a search at every step.
        self._failures = 0 if best.is_safe and best.is_satisfied else self._failures + 1
        self._next_repair = now + min(2**self._failures, 32 if best.is_safe else 2)
        self._expected, self.repairs = best.robustness, self.repairs + 1
        return actions

    def _new_plans(self, start: np.ndarray, actions: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Each with the state that it begins at: those of the global search, a local ascent, and a halt."""
        now = self.steps
        inputs = np.column_stack([self._states[:now], self.world.to_controls(self._actions[:now])])
        with suppress(StlGymError):  # the search reads atoms all over the floor, where they may not be finite
            holds = self._margins.exact(inputs[:, None], self._seconds[:now, None])[0] >= 0
            formula = remaining_formula(self._task, holds[:, : len(self._task.conditions)])
            suite = Suite([formula], remaining_world(self.world, now, start), rules=self._suite.rules)
            for plan, _ in Mission(Problems(suite, np.zeros(1, int), start[None]), Aim()).plans():
                yield start, plan
        yield self._states[now], self._polished(actions)
        halt = Tracker(self.world, start, len(actions) + 1)
        halt.weights[:, self.world.position], halt.weights[:, halt.size :] = 1 / self._suite.margin_scale**2, _EFFORT
        halt.follow_in_windows(halt.limit_hinges(300))
        yield start, halt.actions

    def _polished(self, actions: np.ndarray) -> np.ndarray:
        now = self.steps
        every = np.concatenate([self._actions[:now], actions])
        return replan(self._suite, np.zeros(1, int), self._states[None, : now + 1], every[None])[0]

    def _adopt(self, start: np.ndarray, actions: np.ndarray) -> Tracker:
        """Track the plan that begins at this step, in this state."""
        world, now = self.world, self.steps
        self._tracker = tracker = Tracker(world, start, world.horizon + 1)
        tracker.states[now:], tracker.actions[now:] = world.simulate(start, actions), actions
        tracker.path[-1, tracker.size :] = actions[-1]
        strides = np.linalg.norm(np.diff(tracker.states[:, world.position], axis=0), axis=1)
        stride = max(strides.max(), 0.1 * self._suite.margin_scale)
        self._arrival = 1 + int(np.flatnonzero(strides > 0.01 * stride).max(initial=-1))
        tracker.targets[:] = tracker.path
        tracker.weights[:, world.position], tracker.weights[:, tracker.size :] = 1 / stride**2, _EFFORT
        self._hinges = np.concatenate([self._corridor() * _STIFFNESS / stride, tracker.limit_hinges(300)], axis=1)
        tracker.improve(self._hinges, 1, slice(now, None))  # for its feedback gains
        return tracker

    def _corridor(self) -> np.ndarray:
        """Hinges that keep most of the plan's margins: to the obstacles, the limits and each condition that it meets.

        They are linear about the plan, so each stays on the plan's side of a wall.
        """
        world, path, size = self.world, self._tracker.path, self._tracker.size
        places, by_position = path[:, world.position], np.eye(path.shape[1])[world.position]
        margins: list[tuple[np.ndarray, np.ndarray]] = []
        if world.floor.obstacles:
            contacts = world.floor.obstacles.along(places, self._seconds)
            clearances, normals = contacts.distances - world.radius, contacts.normals @ by_position
            margins += [(clearances, normals), (np.append(clearances[1:], -1), np.roll(normals, -1, axis=0))]
        for axis, (low, high) in enumerate(world.state_limits[world.position]):
            along = np.broadcast_to(by_position[axis], path.shape)
            margins += [(places[:, axis] - low, along), (high - places[:, axis], -along)] * bool(high < math.inf)
        inputs = np.column_stack([path[:, :size], world.to_controls(path[:, size:])])[:, None]
        scales = np.append(np.ones(size), np.ptp(list(world.controls.values()), axis=1) / 2)
        for column in range(len(self._task.conditions)):
            margin, gradient = self._margins.exact(inputs, self._seconds[:, None], np.full(len(path), column))
            margins.append((margin, gradient * scales))
        hinges = np.zeros((len(path), len(margins), path.shape[1] + 1))
        for k, (margin, gradient) in enumerate(margins):
            rows = np.flatnonzero((margin >= 0) & np.isfinite(margin) & np.isfinite(gradient).all(axis=1))
            spare = margin[rows] - _KEPT * np.minimum(margin[rows], self._suite.margin_scale / 2)
            hinges[rows, k] = np.column_stack([gradient[rows], (gradient * path)[rows].sum(axis=1) - spare])
        return hinges

    def _resting(self) -> np.ndarray:
        return np.tile(self.world.vehicle.rest_action, (self.world.horizon - self.steps, 1))

    def _can_rest(self) -> bool:
        """Whether to stop here does the mission, even after a further small drift."""
        world, now = self.world, self.steps
        states, actions = self._trace(self._resting(), now)
        drift = max(0.1 * self._suite.margin_scale, *(4 * world.noise.get(name, 0) for name in "xy"))
        shifts = drift * np.array([[0, 0], [1, 0], [-1, 0], [0, 1], [0, -1]])
        traces = np.tile(states, (len(shifts), 1, 1))
        traces[:, now + 1 :, world.position] += shifts[:, None]
        is_safe, is_satisfied, _ = self._judge(traces, np.tile(actions, (len(shifts), 1, 1)), now)
        return bool(is_safe.all() and is_satisfied.all())

    def _trace(self, actions: np.ndarray, now: int) -> tuple[np.ndarray, np.ndarray]:
        """The whole episode's states and actions, with these actions from step ``now`` on."""
        ahead = self.world.simulate(self._states[now], actions)
        return np.concatenate([self._states[:now], ahead]), np.concatenate([self._actions[:now], actions])

    def _predict(self, actions: np.ndarray, now: int) -> _Prediction:
        states, actions = self._trace(actions, now)
        return _Prediction(*(each.item() for each in self._judge(states[None], actions[None], now)))

    def _judge(self, states: np.ndarray, actions: np.ndarray, now: int) -> tuple[np.ndarray, ...]:
        """The fields of `_Prediction` for each trace. Past collisions are left out, or all futures would look alike."""
        scorer, (low, high) = self._suite.scorer, self.world.state_limits.T
        traces, is_safe = scorer.traces(states, actions)[0].copy(), np.ones(len(states), bool)
        for column in (scorer.signals.index(name) for name in (CLEARANCE, LIMIT_MARGIN) if name in scorer.signals):
            traces[:, : now + 1, column] = 1e6
            if scorer.signals[column] == CLEARANCE and self._clearance <= 0:  # it needs a few steps to get out
                soon = traces[:, now + 1 : now + 1 + _STEPS_TO_GET_OUT, column]
                soon[soon > self._clearance - 0.1 * self.world.radius] = 1e6
            is_safe &= (traces[..., column] > 0).all(axis=1)
        for column in self.world.position:
            past, ahead = np.split(traces[..., column], [now + 1], axis=1)
            past[:] = past.clip(low[column] + 1e-9, high[column] - 1e-9)
            is_safe &= (ahead == ahead.clip(low[column], high[column])).all(axis=1)
        robustness, is_satisfied = scorer.judge(traces, np.zeros(len(states), int))
        return is_safe, is_satisfied, robustness

    def _nearest_free(self, state: np.ndarray) -> np.ndarray | None:
        """A state to plan from: this one, moved out of the vehicle's radius of obstacles; or None if it is in one."""
        world, (low, high) = self.world, self.world.state_limits.T
        state, spare = state.clip(low, high), 0.02 * self._suite.margin_scale
        place = state[world.position].clip(low[world.position] + spare, high[world.position] - spare)
        is_at_a_limit = ((state == low) | (state == high))[world.position]
        state[world.position] = np.where(is_at_a_limit, place, state[world.position])
        if not (obstacles := world.floor.obstacles):
            return state
        for _ in range(4):  # a corner has two walls
            contact = obstacles.along(state[None, world.position], self._seconds[self.steps, None])
            if contact.distances[0] <= 0:
                break
            if contact.distances[0] > world.radius:
                return state
            state[world.position] += (world.radius + spare - contact.distances[0]) * contact.normals[0]
        return None

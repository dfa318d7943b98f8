"""Agents that learn nothing: the floor, the ceiling, and a plan replayed without feedback."""

from collections.abc import Sequence
from copy import copy
from typing import Any, ClassVar

import numpy as np

from stl_gym.errors import StlGymError
from stl_gym.logic.formula import Formula
from stl_gym.logic.rules import Rules
from stl_gym.planning.planner import plan_suite
from stl_gym.planning.refinement import replan
from stl_gym.planning.replanning import Replanner, is_short_and_open
from stl_gym.seeds import stream
from stl_gym.world.suite import Suite
from stl_gym.world.world import World


class RandomAgent:
    """Uniformly random actions."""

    name = "random"
    env_kwargs: ClassVar[dict[str, Any]] = {"encoding": "none"}

    def __init__(self, seed: int = 0) -> None:
        self.generator, self.controls = stream(seed, "acting"), 2

    def reset(self, formulas: Sequence[Formula], world: World) -> None:
        """Take the number of controls from the world."""
        self.controls = len(world.controls)

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = False
    ) -> tuple[np.ndarray, None]:
        """As `TrainedAgent.predict`, with no state."""
        return self.generator.uniform(-1, 1, (*np.shape(observation)[:-1], self.controls)).astype(np.float32), None


class PlannerAgent:
    """Plans each episode from its own start, with the dynamics' gradients, and follows the plan."""

    name = "planner"
    env_kwargs: ClassVar[dict[str, Any]] = {"encoding": "none"}

    def __init__(self, seed: int = 0) -> None:
        self.seed, self.formulas, self.rules = seed, list[Formula](), Rules.STRICT

    def check(self, env: Any) -> None:
        """Any environment will do. Plans are made for its rules."""
        self.rules = env.unwrapped.suite.rules

    def reset(self, formulas: Sequence[Formula], world: World) -> None:
        """Take the formula of each row of the coming batch, and their world."""
        self.formulas, self.world = list(formulas), world

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """As `TrainedAgent.predict`. The state is the plans, ``(batch, horizon, ...)``."""
        (here, steps), world = self._read(observation), self.world
        if state is None or np.any(episode_start):
            plans = self._plan(here)
            state = plans if state is None else np.where(np.reshape(episode_start, (-1, 1, 1)), plans, state)
        steps %= world.horizon
        state = self._replan(state, here, steps)
        actions = state[np.arange(len(state)), steps, : len(world.controls)]
        return actions.reshape(*np.shape(observation)[:-1], -1), state

    def _read(self, observation: Any) -> tuple[np.ndarray, np.ndarray]:
        """Each row's state and step."""
        observations = np.atleast_2d(observation)
        if len(self.formulas) != len(observations):
            raise StlGymError(f"Call {self.name}.reset(formulas, world) first, with a formula for each observation.")
        layout = self.world.observation
        return layout.states_from(observations), np.rint(observations[:, layout.clock] * self.world.horizon).astype(int)

    def _replan(self, state: np.ndarray, here: np.ndarray, steps: np.ndarray) -> np.ndarray:
        return state

    def _plan(self, starts: np.ndarray) -> np.ndarray:
        suite = Suite(self.formulas, self.world, rules=self.rules)
        return plan_suite(suite, start=starts[:, None], seed=self.seed, guesses=4, iterations=300).actions[:, 0]


class ReplanningAgent(PlannerAgent):
    """Replanning (MPC). Its state is a `Replanner` for each row.

    In a short world with no walls, it optimises the rest of all plans as one batch at each step. There, its state
    holds each step's action, then the state that it visited there.
    """

    name = "replanner"

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """As `TrainedAgent.predict`."""
        (here, steps), world = self._read(observation), self.world
        if is_short_and_open(world):
            return super().predict(observation, state, episode_start)
        if state is None:
            made = {each: Replanner(each, world, rules=self.rules, seed=self.seed) for each in set(self.formulas)}
            state = np.array([copy(made[formula]) for formula in self.formulas])  # copies share compiled formulas
        actions = np.tile(world.vehicle.rest_action, (len(here), 1))
        for row in np.flatnonzero(steps < world.horizon):  # after an episode's last step, the action is ignored
            if steps[row] == 0:
                state[row].reset()
            if state[row].steps != steps[row]:
                raise StlGymError(
                    f"{self.name} must see each step of an episode once, with the state that it returned."
                )
            actions[row] = state[row].act(here[row])
        return actions.reshape(*np.shape(observation)[:-1], -1), state

    def _plan(self, starts: np.ndarray) -> np.ndarray:
        self.suite = Suite(self.formulas, self.world, rules=self.rules)
        return np.pad(super()._plan(starts), [(0, 0), (0, 0), (0, starts.shape[1])])

    def _replan(self, state: np.ndarray, here: np.ndarray, steps: np.ndarray) -> np.ndarray:
        state, dynamics = state.copy(), self.world.dynamics
        actions, visited = np.split(state, [len(dynamics.controls)], axis=2)
        visited[np.arange(len(state)), steps] = here
        angles = [dynamics.states.index(name) for name in dynamics.angles]
        for step in np.unique(steps[steps > 0]):
            rows = np.flatnonzero(steps == step)
            past = visited[rows, : step + 1]
            past[..., angles] = np.unwrap(past[..., angles], axis=1)  # observations give them within [-π, π]
            actions[rows, step:] = replan(self.suite, rows, past, actions[rows])
        return state


class ReplayAgent(PlannerAgent):
    """Replays one plan for each formula, made for the middle of the start area, wherever it starts."""

    name = "replay"

    def _plan(self, starts: np.ndarray) -> np.ndarray:
        positions = {formula: index for index, formula in enumerate(dict.fromkeys(self.formulas))}
        suite = Suite(positions, self.world, rules=self.rules)
        plans = plan_suite(suite, start=self.world.middle_start, seed=self.seed, guesses=4, iterations=300)
        return plans.actions[[positions[formula] for formula in self.formulas], 0]


REFERENCE_AGENTS = {agent.name: agent for agent in (RandomAgent, ReplayAgent, PlannerAgent, ReplanningAgent)}

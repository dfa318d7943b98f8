"""An episode on screen: it follows an agent's attempt until the user takes over."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from stl_gym.envs.single import StlEnv
from stl_gym.logic.monitor.online import SignalMonitor
from stl_gym.workflows.play.attempts import Attempt
from stl_gym.world.scoring import as_written
from stl_gym.world.suite import Suite
from stl_gym.world.trajectory import Trajectories, Trajectory

USER = "you"


class Played(NamedTuple):
    """A finished episode. It is true if its formula is satisfied."""

    driver: str  # an agent's name, "you", or both
    trajectory: Trajectory

    def __bool__(self) -> bool:
        return self.trajectory.satisfied


class Episode:
    """Replays ``attempt`` step by step under an online monitor. ``noise`` disturbs the user's own steps.

    ``states`` is the trace so far, ``parts`` the subformulas' verdicts, and ``result`` is set at the horizon.
    """

    def __init__(self, attempt: Attempt, noise: np.random.Generator) -> None:
        self.attempt, self.formula, self.world = attempt, attempt.trajectory.formula, attempt.trajectory.world
        rules = attempt.trajectory.rules
        self._suite = Suite([self.formula], self.world, rules=rules)
        # It only moves the vehicle, which must go on after a collision.
        self._env = StlEnv(Suite(["x > 0"], replace(self.world, obstacles={}, map=None, limits={})), "none")
        self._env.np_random = noise
        self._env.reset()  # its first use may compile, which must not wait for the first key
        scorer = self._suite.scorer  # its formula has the obstacles and the limits too
        self._monitor = SignalMonitor(scorer.formulas[0], scorer.signals, scorer.regions, self.world.horizon, rules)
        signals, _ = scorer.traces(attempt.trajectory.states, attempt.trajectory.actions)
        for sample in signals[:2]:  # only subformulas under a temporal operator move past step 0
            self._monitor.step(sample)
        self.inner = [part.step > 0 for part in self._monitor.parts()]
        self.restart()

    @property
    def is_over(self) -> bool:
        """Whether the horizon is reached."""
        return self.result is not None

    def restart(self) -> None:
        """Go back to the attempt's first state."""
        self.states: list[np.ndarray] = [self.attempt.trajectory.states[0]]
        self._actions: list[np.ndarray] = []
        self._taken_over_at: int | None = None
        self.result: Played | None = None
        self._monitor.reset()
        self._observe(self.states, self._actions)

    def follow(self) -> None:
        """Take the agent's next step."""
        planned, t = self.attempt.trajectory, len(self._actions)
        self._advance(planned.actions[t], planned.states[t + 1])

    def steer(self, action: np.ndarray) -> None:
        """Take the user's ``(controls,)`` action in [-1, 1]. The environment applies it, with the world's noise."""
        t = len(self._actions)
        self._env.reset(options={"start": self.states[-1]})
        self._advance(action, self._env.step(action)[4]["state"], by_user_from=t)

    def _advance(self, action: np.ndarray, state: np.ndarray, by_user_from: int | None = None) -> None:
        # First, because it raises where an atom has no value.
        self._observe([*self.states, state], [*self._actions, action])
        self.states.append(state)
        self._actions.append(action)
        if self._taken_over_at is None:
            self._taken_over_at = by_user_from
        if len(self._actions) == self.world.horizon:
            agent = self.attempt.agent
            driver = {None: agent, 0: USER}.get(self._taken_over_at, f"{agent}, then {USER}")
            self.result = Played(driver, Trajectories.score_one(self._suite, self.states, self._actions))

    def _observe(self, states: list[np.ndarray], actions: list[np.ndarray]) -> None:
        """Give the monitor the samples that are whole. One that holds a control waits for the step that leaves it."""
        derived, seen = self._suite.scorer.derived, self._monitor.samples
        whole = len(states) - bool(derived.controls and len(actions) < self.world.horizon)
        if whole > seen:
            first = max(seen - 1, 0)  # a sample's clearance is that of the step which leads to it
            seconds = self.world.dt * np.arange(first, len(states))
            signals, _ = derived.extend(np.array(states[first:]), np.array(actions[first:]), seconds)
            for sample in signals[seen - first : whole - first]:
                self._monitor.step(sample)
        self.parts = [part._replace(subformula=as_written(part.subformula)) for part in self._monitor.parts()]

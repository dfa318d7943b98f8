"""An episode on screen: it follows an agent's attempt until the user takes over."""

from typing import NamedTuple

import numpy as np

from stl_gym.envs.single import StlEnv
from stl_gym.workflows.play.attempts import Attempt
from stl_gym.world.monitor import Monitor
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
        self._env = StlEnv(Suite([self.formula], self.world, rules=rules), "none")
        self._env.np_random = noise
        self._env.reset()  # its first use may compile, which must not wait for the first key
        self._monitor = Monitor(self.formula, world=self.world, horizon=self.world.horizon, rules=rules)
        for state in attempt.trajectory.states[:2]:  # only subformulas under a temporal operator move past step 0
            self._monitor.step(state)
        self.inner = [part.step > 0 for part in self._monitor.parts()]
        self.restart()

    @property
    def is_over(self) -> bool:
        """Whether the horizon is reached."""
        return self.result is not None

    def restart(self) -> None:
        """Go back to the attempt's first state."""
        self.states: list[np.ndarray] = []
        self._actions: list[np.ndarray] = []
        self._taken_over_at: int | None = None
        self.result: Played | None = None
        self._monitor.reset()
        self._arrive(self.attempt.trajectory.states[0])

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
        self._arrive(state)
        self._actions.append(action)
        if self._taken_over_at is None:
            self._taken_over_at = by_user_from
        if len(self._actions) == self.world.horizon:
            agent = self.attempt.agent
            driver = {None: agent, 0: USER}.get(self._taken_over_at, f"{agent}, then {USER}")
            self.result = Played(driver, Trajectories.score_one(self._env.suite, self.states, self._actions))

    def _arrive(self, state: np.ndarray) -> None:
        self._monitor.step(state)  # first, because it raises where an atom has no value
        self.states.append(state)
        self.parts = self._monitor.parts()

"""What the single and the vector environment share: episodes that run side by side, in step."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded

from stl_gym.embeddings.encoding import EncodingLike, load_encoding
from stl_gym.envs import episode_kernels
from stl_gym.errors import StlGymError, require_known
from stl_gym.limits import require_memory
from stl_gym.logic.engine import Scores
from stl_gym.logic.formula import Formula
from stl_gym.logic.parser import parse
from stl_gym.logic.tape import ArithmeticTape
from stl_gym.world.motion_kernels import LANES
from stl_gym.world.suite import Suite, SuiteLike, WorldLike

BOUND = 1e6  # of states and vectors in the observation space: finite for the libraries that need it, never tight
_MOST_CACHED_TASKS = 256


class NoEpisodeError(StlGymError, ResetNeeded):
    """``step`` or ``render`` was called with no episode under way."""


class Tasks(NamedTuple):
    """Formulas with the vectors that observations show for them."""

    suite: Suite
    vectors: np.ndarray


class Episodes:
    """Episodes of the given ``shape``: ``()`` for one, or ``(count,)``. Every array handed out is new."""

    def __init__(
        self, shape: tuple[int, ...], specs: SuiteLike, encoding: EncodingLike, world: WorldLike | None, reward: str
    ) -> None:
        require_known("reward", reward, ("terminal", "dense"))
        self.suite = Suite.load(specs, world)
        self.suite.check_drivable()
        self.world, self.encoding = self.suite.world, load_encoding(encoding, self.suite)
        self.shape, self.dense, self.horizon = shape, reward == "dense", self.world.horizon
        self.tasks = self._own_tasks = Tasks(self.suite, self.encoding.encode(self.suite))
        self._other_tasks: dict[Formula, Tasks] = {}

        dynamics = self.world.dynamics
        reach = [bound for name in dynamics.states for bound in ([1, 1] if name in dynamics.angles else [BOUND])]
        high = np.array([*reach, 1, *[BOUND] * self.encoding.size], np.float32)
        low = -high
        low[len(reach)] = 0
        self.observation_space = spaces.Box(low, high)
        self.action_space = spaces.Box(-1, 1, (len(dynamics.controls),), np.float32)

        count = int(np.prod(shape))
        require_memory("The environment", count * (24 * (self.horizon + 1) * len(dynamics.states) + 4 * len(high)))
        self._action_shape, self._observation_shape = (*shape, len(dynamics.controls)), (*shape, len(high))
        self._no_actions = np.empty((*shape, 0))
        self._work = np.empty(
            self.world.observed_transition_tape.rows * LANES + self.world.observation_tape.rows * LANES
        )
        self.history = np.zeros((self.horizon + 1, *shape, len(dynamics.states)))  # time first: a step is contiguous
        self.index = np.zeros(count, np.int64)
        self.t = -1  # the steps taken; -1 before the first reset
        self.potential: Any = 0.0  # the rewards paid so far
        self.outcome: Scores | None = None

    def reset(self, generator: np.random.Generator, options: Mapping[str, Any] | None = None) -> np.ndarray:
        # Both are drawn whatever the options, so that fixing one leaves the other as the seed would have it.
        draws = generator.random(len(self.index))
        tasks, index = self._own_tasks, (draws * len(self.suite)).astype(np.int64)
        starts = self.world.sample_starts(generator, *self.shape)
        for name, value in (options or {}).items():
            require_known("reset option", name, ("spec", "start"))
            if name == "spec" and value is not None:
                tasks, index[:] = self._choose(value)
            elif value is not None:
                starts[...] = self._check_starts(value)
        return self.begin(tasks, index, starts)

    def switch(self, spec: Any) -> np.ndarray:
        self.require_started()
        tasks, chosen = self._choose(spec)
        return self.begin(tasks, np.resize(chosen, len(self.index)), self.history[self.t].copy())

    def begin(self, tasks: Tasks, index: np.ndarray, starts: np.ndarray) -> np.ndarray:
        self.tasks, self.index, self.potential, self.outcome = tasks, index, 0.0, None
        return self._advance(self.world.observation_tape, self._no_actions, starts, 0)

    def step(self, actions: Any) -> tuple[np.ndarray, Any]:
        """The observations, and the rewards or None if there are none. The last step sets `outcome`."""
        t = self.t
        if not 0 <= t < self.horizon:
            raise NoEpisodeError(f"The episode {'is over' if t > 0 else 'has not begun'}. Call reset() first.")
        try:
            chosen = np.array(actions, np.float64, order="C")
        except (TypeError, ValueError, RuntimeError):
            raise StlGymError(f"An action must be an array of numbers, not {actions!r}.") from None
        if chosen.shape != self._action_shape:
            raise StlGymError(f"Expected an action of shape {self._action_shape}, not {chosen.shape}.")
        observations = self._advance(self.world.observed_transition_tape, chosen, self.history[t], t + 1)
        if self.t < self.horizon and not self.dense:
            return observations, None
        self.history[self.t + 1 :] = self.history[self.t]  # the potential supposes that the state stays as it is
        scores = self.tasks.suite.judge(self.history.swapaxes(0, -2), self.index.reshape(self.shape))
        rewards, self.potential = scores.robustness - self.potential, scores.robustness
        self.outcome = scores if self.t == self.horizon else None
        return observations, rewards

    def require_started(self) -> None:
        if self.t < 0:
            raise NoEpisodeError("The episode has not begun. Call reset() first.")

    def _advance(self, tape: ArithmeticTape, actions: np.ndarray, previous: np.ndarray, t: int) -> np.ndarray:
        observations = np.empty(self._observation_shape, np.float32)
        if not episode_kernels.advance(
            tape.code, tape.outputs, actions, previous, self.history[t], t / self.horizon,
            self.tasks.vectors, self.index, observations, self._work,
        ):  # fmt: skip
            raise StlGymError(f"The action at step {t - 1} holds NaN.")
        self.t = t
        return observations

    def _check_starts(self, start: Any) -> np.ndarray:
        starts = self.world.check_state(start)
        if starts.shape[:-1] not in ((), self.shape):
            raise StlGymError(f"start must have shape {self.history.shape[1:]}, not {starts.shape}.")
        return starts

    def _choose(self, spec: Any) -> tuple[Tasks, np.ndarray]:
        """The tasks and the positions among them for one specification, or for one an episode."""
        several = isinstance(spec, Sequence | np.ndarray) and not isinstance(spec, str) and np.ndim(spec) > 0
        if several and (len(spec),) != self.shape:
            raise StlGymError(f"spec must be a formula or an index, or one for each of {len(self.index)} episodes.")
        specs = list(spec) if several else [spec]
        if all(isinstance(item, Integral) for item in specs):
            return self._own_tasks, np.array([self.suite.position(item) for item in specs])
        formulas = [
            self.suite[self.suite.position(item)] if isinstance(item, Integral) else parse(item) for item in specs
        ]  # type: ignore[arg-type]
        positions = {formula: position for position, formula in enumerate(dict.fromkeys(formulas))}
        return self._tasks_for(list(positions)), np.array([positions[formula] for formula in formulas])

    def _tasks_for(self, formulas: list[Formula]) -> Tasks:
        if len(formulas) == 1 and formulas[0] in self._other_tasks:
            return self._other_tasks[formulas[0]]
        suite = Suite(formulas, self.world)
        suite.check_drivable()
        tasks = Tasks(suite, self.encoding.encode(suite))
        if len(formulas) == 1:
            if len(self._other_tasks) >= _MOST_CACHED_TASKS:
                self._other_tasks.clear()
            self._other_tasks[formulas[0]] = tasks
        return tasks

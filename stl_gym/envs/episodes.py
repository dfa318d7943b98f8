"""What the single and the vector environment share: episodes that run side by side, in step."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded

from stl_gym.embeddings.encoding import EncodingLike, load_encoding
from stl_gym.embeddings.provenance import register
from stl_gym.envs.episode_kernels import advance
from stl_gym.envs.payment import finite_reward, has_exact_atoms
from stl_gym.errors import StlGymError, require_known
from stl_gym.limits import require_memory
from stl_gym.logic.backends.tape import ArithmeticTape
from stl_gym.logic.engine import Scores
from stl_gym.logic.formula import Formula
from stl_gym.logic.syntax.parser import parse
from stl_gym.world.motion_kernels import LANES
from stl_gym.world.suite import Suite, SuiteLike
from stl_gym.world.world import WorldLike

BOUND = 1e6  # of states and vectors in the observation space: finite for the libraries that need it, never tight
KEYWORDS = ("specs", "encoding", "world", "reward", "render_mode", "rules")  # of both environments
_MOST_CACHED_TASKS = 1024

Observed = tuple[np.ndarray, np.ndarray]  # the observations and the states


class NoEpisodeError(StlGymError, ResetNeeded):
    """``step`` or ``render`` was called with no episode under way."""


class Tasks(NamedTuple):
    """Formulas with their template observations ``(formulas, width)``, in which only the vector is filled in."""

    suite: Suite
    templates: np.ndarray
    has_exact_atoms: bool  # which can make a robustness infinite


class Episodes:
    """Episodes of the given ``shape``: ``()`` for one, or ``(count,)``. Every array handed out is new.

    The other arguments are those of `StlEnv`.
    """

    def __init__(
        self,
        shape: tuple[int, ...],
        specs: SuiteLike,
        encoding: EncodingLike,
        world: WorldLike | None,
        reward: str,
        rules: str | None,
    ) -> None:
        require_known("reward", reward, ("terminal", "dense"))
        self.suite = Suite.load(specs, world, rules)
        self.suite.check_drivable()
        self.world, self.encoding = self.suite.world, load_encoding(encoding, self.suite)
        self.shape, self.dense, self.horizon = shape, reward == "dense", self.world.horizon
        self.tasks = self._own_tasks = self._prepare(self.suite)
        self._other_tasks: dict[Formula, Tasks] = {}

        dynamics, layout = self.world.dynamics, self.world.observation
        high = np.full(layout.size + self.encoding.size, BOUND, np.float32)
        high[np.flatnonzero(layout.is_angle)] = 1
        low = -high
        low[layout.clock], high[layout.clock] = 0, 1
        self.observation_space = spaces.Box(low, high)
        self.action_space = spaces.Box(-1, 1, (len(dynamics.controls),), np.float32)

        count = int(np.prod(shape))
        require_memory("The environment", count * (24 * (self.horizon + 1) * len(dynamics.states) + 4 * len(high)))
        self._action_shape, self._no_actions = (*shape, len(dynamics.controls)), np.empty((*shape, 0))
        self._step_tape = layout.step_tape
        self._work = np.empty((self._step_tape.rows + layout.start_tape.rows) * LANES)
        self._traces = np.zeros((*shape, self.horizon + 1, len(dynamics.states)))
        self._state_shape = (*shape, len(dynamics.states))
        self._tracker = self.encoding.tracker(self.world, count) if self.encoding.tracker else None
        self.index = np.zeros(shape, np.int64)
        self.t = -1  # the steps taken; -1 before the first reset
        self.potential: Any = 0.0  # the rewards paid so far
        self.outcome: Scores | None = None
        register(self.encoding)

    def reset(self, generator: np.random.Generator, options: Mapping[str, Any] | None = None) -> Observed:
        """Draw formulas and starts, unless the options ``spec`` or ``start`` give them.

        Returns the observations ``(*shape, width)`` and the states ``(*shape, states)``.
        """
        # Both are drawn whatever the options, so that fixing one leaves the other as the seed would have it.
        tasks, index = self._own_tasks, np.array(generator.random(self.shape) * len(self.suite), np.int64)
        starts, self._generator = self.world.sample_starts(generator, *self.shape), generator
        if options and not isinstance(options, Mapping):
            raise StlGymError(f'Reset options are a dict, such as {{"spec": "F r1"}}, not {options!r}.')
        for name, value in (options or {}).items():
            if name == "minari_autoseed":  # Minari's collector passes its own option on
                continue
            require_known("reset option", name, ("spec", "start"))
            if name == "spec" and value is not None:
                tasks, index = self._choose(value)
            elif value is not None:
                starts[...] = self._check_starts(value)
        return self._begin(tasks, index, starts)

    def switch(self, spec: Any) -> Observed:
        """`reset` from the present states, with a formula or an index, or with one for each episode."""
        here = self.traces()[..., -1, :]
        return self._begin(*self._choose(spec), here)

    def step(self, actions: Any) -> tuple[Observed, Any]:
        """Take actions ``(*shape, controls)``. The last step sets `outcome`.

        Returns the observations and states as `reset` does, and rewards of ``shape``, or None if none is due.
        """
        t = self.t
        if not 0 <= t < self.horizon:
            raise NoEpisodeError(f"The episode {'is over' if t > 0 else 'has not begun'}. Call reset() first.")
        try:
            chosen = np.array(actions, np.float64, order="C")
        except (TypeError, ValueError, RuntimeError):
            raise StlGymError(f"An action must be an array of numbers, not {actions!r}.") from None
        if chosen.shape != self._action_shape:
            raise StlGymError(f"Expected an action of shape {self._action_shape}, not {chosen.shape}.")
        if self._actions is not None:
            self._actions[..., t, :] = chosen.clip(-1, 1)
        if self.world.noise:
            chosen = np.concatenate([chosen, self.world.vehicle.draw_noise(self._generator, *self.shape)], axis=-1)
        observed = self._advance(self._step_tape, chosen, t + 1)
        if self.t < self.horizon and not self.dense:
            return observed, None
        scores = self.tasks.suite.scorer.judge(self._traces, self.index, self._actions)
        worth = finite_reward(scores.robustness) if self.tasks.has_exact_atoms else scores.robustness
        rewards, self.potential = worth - self.potential, worth
        self.outcome = scores if self.t == self.horizon else None
        return observed, rewards

    def traces(self) -> np.ndarray:
        """The states so far, of shape ``(*shape, t + 1, states)``."""
        if self.t < 0:
            raise NoEpisodeError("The episode has not begun. Call reset() first.")
        return self._traces[..., : self.t + 1, :].copy()

    @property
    def actions(self) -> np.ndarray | None:
        """The actions so far, of shape ``(*shape, t, controls)``. They are kept only if a formula names a control."""
        return None if self._actions is None else self._actions[..., : self.t, :].copy()

    def _begin(self, tasks: Tasks, index: np.ndarray, starts: np.ndarray) -> Observed:
        self.tasks, self.index, self.potential, self.outcome = tasks, index, 0.0, None
        # Where formulas name controls, the dense reward's potential supposes rest from now on.
        rest = self.world.vehicle.rest_action
        self._actions = np.tile(rest, (*self.shape, self.horizon, 1)) if tasks.suite.derived.controls else None
        self._traces[..., 0, :], self._template = starts, tasks.templates.take(index, axis=0)
        return self._advance(self.world.observation.start_tape, self._no_actions, 0)

    def _advance(self, tape: ArithmeticTape, actions: np.ndarray, t: int) -> Observed:
        observations, states = np.empty_like(self._template), np.empty(self._state_shape)
        # The dense reward's potential supposes that the state stays as it is.
        results = self._template, states, observations, self._work
        if not advance(tape.code, tape.outputs, actions, self._traces, t, self.dense, *results):
            raise StlGymError(f"The action at step {t - 1} holds NaN.")
        self.t = t
        if self._tracker:
            self._tracker.record(states.reshape(-1, 1, states.shape[-1]), t)
            self._tracker.write(t, observations)
        return observations, states

    def _check_starts(self, start: Any) -> np.ndarray:
        starts = self.world.check_starts(start)
        if starts.shape[:-1] not in ((), self.shape):
            raise StlGymError(f"start must have shape {self._state_shape}, not {starts.shape}.")
        return starts

    def _choose(self, spec: Any) -> tuple[Tasks, np.ndarray]:
        """The tasks and each episode's position among them, for one specification or for one an episode."""
        several = isinstance(spec, list | tuple) or (isinstance(spec, np.ndarray) and spec.ndim > 0)
        if several and (len(spec),) != self.shape:
            raise StlGymError(f"spec must be a formula or an index, or one for each of {self.index.size} episodes.")
        given = spec.tolist() if isinstance(spec, np.ndarray) else spec
        specs: list[Any] = list(given) if several else [given]
        if all(isinstance(item, int | np.integer) for item in specs):
            self.suite.position(min(specs)), self.suite.position(max(specs))
            tasks, positions = self._own_tasks, specs
        else:
            parsed = (
                self.suite[self.suite.position(x)] if isinstance(x, int | np.integer) else parse(x) for x in specs
            )
            formulas: dict[Formula, int] = {}
            positions = [formulas.setdefault(formula, len(formulas)) for formula in parsed]
            tasks = self._tasks_for(list(formulas))
        return tasks, np.resize(np.array(positions, np.int64), self.shape)

    def _tasks_for(self, formulas: list[Formula]) -> Tasks:
        if len(formulas) > 1:
            return self._prepare(self.suite.with_formulas(formulas))
        if formulas[0] not in self._other_tasks:
            if len(self._other_tasks) >= _MOST_CACHED_TASKS:
                self._other_tasks.clear()
            self._other_tasks[formulas[0]] = self._prepare(self.suite.with_formulas(formulas))
        return self._other_tasks[formulas[0]]

    def _prepare(self, suite: Suite) -> Tasks:
        suite.check_drivable()
        vectors = self.encoding.encode(suite)
        templates = np.pad(vectors, [(0, 0), (self.world.observation.size, 0)])
        return Tasks(suite, templates, has_exact_atoms(suite, self.world.conditions))

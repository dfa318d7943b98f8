"""Step any agent through the public environment, and name it when it misbehaves."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from stl_gym.agents.base import TrainedAgent
from stl_gym.embeddings.encoders import takes_any_formula
from stl_gym.embeddings.encoding import load_encoding
from stl_gym.envs.episodes import KEYWORDS
from stl_gym.envs.vector import StlVectorEnv
from stl_gym.errors import StlGymError, require_known
from stl_gym.logic.engine import NotFiniteError
from stl_gym.progress import Progress, silent
from stl_gym.seeds import stream
from stl_gym.world.suite import Suite, SuiteLike
from stl_gym.world.trajectory import Trajectories
from stl_gym.world.world import World, WorldLike

_EPISODES_AT_ONCE = 2048  # more would only push an agent's arrays out of the cache


def wanted_keywords(name: str, agent: Any) -> dict[str, Any]:
    """The agent's ``env_kwargs``, checked, or an empty dict. ``name`` is for the error."""
    wanted = dict(getattr(agent, "env_kwargs", None) or {})
    for keyword in wanted:
        require_known(f"keyword in the env_kwargs of {name}:", keyword, KEYWORDS)
    return wanted


def suite_for(
    name: str, agent: Any, specs: SuiteLike | None, world: WorldLike | None, rules: str | None = None
) -> Suite:
    """The formulas and the world that are given, else those of the agent's ``env_kwargs``, else the defaults."""
    wanted = wanted_keywords(name, agent)
    if world is None:
        world = specs.world if isinstance(specs, Suite) else wanted.get("world")
    world = None if world is None else World.load(world)
    if isinstance(agent, TrainedAgent) and world is not None:
        agent.check_world(world)
    if specs is None:
        specs, rules = wanted.get("specs", "paper369"), rules or wanted.get("rules")
    suite = Suite.load(specs, world, rules)
    suite.check_drivable()
    return suite


class Driver:
    """An agent with the suite and the vectors that it is driven on.

    ``name`` stands for the agent in errors. The other arguments are those of `suite_for`.
    """

    def __init__(
        self,
        name: str,
        agent: Any,
        specs: SuiteLike | None = None,
        world: WorldLike | None = None,
        rules: str | None = None,
    ) -> None:
        self.name, self.agent, self.suite = name, agent, suite_for(name, agent, specs, world, rules)
        wanted = wanted_keywords(name, agent)
        # A table such as one_hot is numbered as in `gym.make(**env_kwargs)`, whichever formulas the agent is scored on.
        encoding, is_paper = wanted.get("encoding", "stl2vec"), self.suite.world.regions == World.load("paper").regions
        numbered = wanted.get("specs", "paper369" if is_paper and isinstance(encoding, str) else self.suite)
        numbered = self.suite if takes_any_formula(encoding) else numbered
        self.encoding = load_encoding(encoding, numbered, self.suite.world)
        self.vectors = self.encoding.encode(self.suite)

    def drive(
        self, starts: np.ndarray, progress: Progress = silent, noise: np.random.Generator | None = None
    ) -> Trajectories:
        """Run one episode from each of ``starts`` ``(formulas, starts, states)``, and return them scored.

        ``noise`` draws the world's noise, if it has any.
        """
        world, (count, each, size) = self.suite.world, starts.shape
        index, flat = np.repeat(np.arange(count), each), starts.reshape(-1, size)
        states = np.empty((len(index), world.horizon + 1, size))
        actions = np.empty((len(index), world.horizon, len(world.controls)))
        env, noise = None, noise or stream(0, "noise")
        for first in range(0, len(index), _EPISODES_AT_ONCE):
            rows = slice(first, first + _EPISODES_AT_ONCE)
            if env is None or env.num_envs != len(index[rows]):
                env = StlVectorEnv(len(index[rows]), self.suite, self.encoding)
                env.np_random = noise
            self._episodes(env, index[rows], flat[rows], states[rows], actions[rows])
            progress(f"Driving {self.name}", first + env.num_envs, len(index))
        return Trajectories.score(
            self.suite, *(array.reshape(count, each, *array.shape[1:]) for array in (states, actions))
        )

    def _episodes(
        self, env: StlVectorEnv, index: np.ndarray, starts: np.ndarray, states: np.ndarray, actions: np.ndarray
    ) -> None:
        agent, state = self.agent, None
        if callable(getattr(agent, "check", None)):
            with self._blaming("check"):
                agent.check(env)
        if callable(getattr(agent, "reset", None)):
            with self._blaming("reset"):
                agent.reset([self.suite[position] for position in index], self.suite.world)
        observations, info = env.reset(options={"spec": index, "start": starts})
        states[:, 0] = info["state"]
        for t in range(self.suite.world.horizon):
            with self._blaming(f"step {t}"):
                starting = np.full(len(index), t == 0)
                result = agent.predict(observations, state=state, episode_start=starting, deterministic=True)
                if not (isinstance(result, tuple | list) and len(result) == 2):
                    raise StlGymError(f"predict must return (action, state), not {type(result).__name__}.")
                chosen, state = result
                observations, _, _, _, info = env.step(chosen)
            states[:, t + 1], actions[:, t] = info["state"], np.clip(np.asarray(chosen), -1, 1)

    @contextmanager
    def _blaming(self, moment: str) -> Iterator[None]:
        try:
            yield
        except NotFiniteError:  # the formula's fault
            raise
        except Exception as error:
            cause = str(error) if isinstance(error, StlGymError) else f"{type(error).__name__}: {error}"
            raise StlGymError(f"The agent {self.name} failed at {moment}. {cause}") from error

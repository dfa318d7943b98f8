"""What an agent is, and what every trained one shares."""

from abc import ABC, abstractmethod
from typing import Any, Protocol

import numpy as np

from stl_gym.arrays import as_numbers
from stl_gym.embeddings.encoding import Encoding
from stl_gym.embeddings.provenance import fits_map, foreign_source
from stl_gym.errors import StlGymError
from stl_gym.world.suite import Suite
from stl_gym.world.world import World

_REMEDY = 'Make the environment with gym.make("STL2D-v0", **agent.env_kwargs).'


class Agent(Protocol):
    """Anything with Stable-Baselines3's ``predict``, for one observation or a batch.

    It may also have ``env_kwargs``, the keywords of the environment that it wants, and
    ``reset(formulas, world)``, which is called before each batch of episodes with one formula a row.
    """

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = False
    ) -> tuple[np.ndarray, Any]: ...


class TrainedAgent(ABC):
    """An agent that keeps the suite, the world and the vectors that it was trained on."""

    kind: str  # names the subclass in a stored agent
    checks_observations = True  # whether `predict` refuses those that are made for another agent

    def __init__(self, suite: Suite, encoding: Encoding) -> None:
        self.suite, self.encoding, self.name = suite, encoding, self.kind
        self.observation_size = suite.world.observation.size + encoding.size

    @property
    def env_kwargs(self) -> dict[str, Any]:
        return {"specs": self.suite, "encoding": self.encoding, "world": self.suite.world}

    def check(self, env: Any) -> None:
        """Raise unless the environment's world and vectors are the agent's own."""
        env = getattr(env, "unwrapped", env)
        if not hasattr(env, "suite") and not hasattr(env, "get_attr"):
            raise StlGymError(f"{env} is not an stl-gym environment.")
        suite, encoding = (
            getattr(env, name) if hasattr(env, name) else env.get_attr(name)[0] for name in ("suite", "encoding")
        )
        self.check_world(suite.world)
        if not self.reads(encoding, suite):
            raise self._other_vectors(encoding)

    def _other_vectors(self, encoding: Encoding) -> StlGymError:
        return StlGymError(
            f"The environment's {encoding.kind} vectors are not those that the agent {self.name} was trained on. "
            + _REMEDY
        )

    def _check_observations(self, batch: np.ndarray, is_first: bool) -> None:
        """The part of `check` that observations alone allow."""
        world, split = self.suite.world, self.suite.world.observation.size
        if self.encoding.kind == "program":
            # At every step, since a box's margin shows only its nearest side.
            if not fits_map(batch, world):
                raise StlGymError(
                    f"The observation's regions are not where they are in the world of the agent {self.name} "
                    f"({world.name}). {_REMEDY} For another map, train with `stl-gym train --world WORLD`. "
                    "If you alter the observed position on purpose, set agent.checks_observations = False."
                )
        elif is_first or not batch[:, split - 1].all():  # a new vector comes at time 0
            source = foreign_source(batch[:, split:], self.encoding)
            if source is not None:
                raise self._other_vectors(source)

    def reads(self, encoding: Encoding, suite: Suite) -> bool:
        """Whether the encoding gives these formulas the agent's own vectors."""
        if encoding is self.encoding:
            return True
        shown, own = encoding.encode(suite), self.encoding.encode(suite)
        return shown.shape == own.shape and np.allclose(shown, own, atol=1e-4)

    def knows(self, world: World) -> bool:
        return world == self.suite.world

    def check_world(self, world: World) -> None:
        if not self.knows(world):
            raise StlGymError(
                f"The agent {self.name} was trained in another world ({self.suite.world.name}). "
                "Train one for yours with `stl-gym train --world WORLD --specs SPECS`."
            )

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = False
    ) -> tuple[np.ndarray, Any]:
        """The action and the recurrent state to pass back in. ``episode_start`` clears that state, row by row.

        It raises if it recognises another encoding's vector, or a program's margins from another map.
        """
        observations = as_numbers(observation, "An observation", np.float32)
        if observations.ndim not in (1, 2) or observations.shape[-1] != self.observation_size:
            raise StlGymError(
                f"The agent {self.name} takes observations of {self.observation_size} numbers, not of shape "
                f"{observations.shape}. {_REMEDY}"
            )
        batch = observations.reshape(-1, self.observation_size)
        if self.checks_observations:
            self._check_observations(batch, state is None)
        starting = np.ravel(np.asarray(state is None or episode_start, bool))
        if len(starting) not in (1, len(batch)):
            raise StlGymError(f"episode_start has {len(starting)} entries for {len(batch)} observations.")
        starting = np.broadcast_to(starting, len(batch))
        actions, state = self._act(batch, None if starting.all() else state, starting, deterministic)
        return actions.reshape(*observations.shape[:-1], actions.shape[-1]), state

    @staticmethod
    def _carried(state: Any, starting: np.ndarray, size: int) -> np.ndarray:
        """A recurrent state of ``size`` numbers a row, cleared where an episode starts."""
        shape = len(starting), size
        if state is not None and np.shape(state) != shape:
            raise StlGymError(f"The recurrent state must be the one that predict returned, of shape {shape}.")
        return np.zeros(shape, np.float32) if state is None else state * ~starting[:, None]

    @abstractmethod
    def _act(
        self, observations: np.ndarray, state: Any, starting: np.ndarray, deterministic: bool
    ) -> tuple[np.ndarray, Any]:
        """`predict` for a batch. ``state`` is None if every row is starting."""

    @abstractmethod
    def to_stored(self) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        """The arrays, input scaling included, and the plain data that `from_stored` needs."""

    @classmethod
    @abstractmethod
    def from_stored(
        cls, suite: Suite, encoding: Encoding, arrays: dict[str, np.ndarray], description: dict[str, Any], policy: Any
    ) -> "TrainedAgent":
        """``policy`` is the user's own module, for the one kind of agent that cannot be rebuilt from data."""


class Trainer(Protocol):
    """A learning algorithm, as the training pipeline drives it."""

    updates: int  # to make in all
    done: int  # updates made
    steps: int  # environment steps used
    own_threads: bool  # whether it spreads its work over the cores itself, without torch's threads

    def update(self) -> None: ...

    def review(self, score: float, best_score: float, best: TrainedAgent) -> None:
        """Hear the latest validation's mean robustness, beside the best so far and the agent that had it."""

    def agent(self) -> TrainedAgent:
        """A copy of the present policy, which later updates leave alone."""

    def snapshot(self) -> dict[str, np.ndarray]:
        """All that `restore` needs to carry on."""

    def restore(self, snapshot: dict[str, np.ndarray]) -> None: ...


def input_scaling(suite: Suite, encoding: Encoding, position_scale: float, vector_scale: float) -> np.ndarray:
    """What to subtract from an observation, and what to multiply it by then.

    The map's longer side comes to span ``2 * position_scale``. The vectors, whatever their number of entries,
    get the total variance of 20 numbers with a standard deviation of ``vector_scale``.
    """
    world, (left, right, bottom, top) = suite.world, suite.world.extent
    unit = 2 * position_scale / (max(right - left, top - bottom) or 10.0)
    centres, layout = {"x": (left + right) / 2, "y": (bottom + top) / 2}, world.observation
    features = zip(layout.sources, layout.is_angle, strict=True)
    columns = [(0.0, 1.0) if is_angle else (centres.get(name, 0.0), unit) for name, is_angle in features]
    vectors = encoding.encode(suite).astype(float)
    spread = np.sqrt(vectors.var(axis=0).sum() / 20)
    columns += [(0.5, 2), *((mean, vector_scale / (spread or 1.0)) for mean in vectors.mean(axis=0))]
    return np.array(columns, np.float32).T.copy()

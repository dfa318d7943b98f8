"""What an agent is, and what every trained one shares."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple, Protocol

import numpy as np

from stl_gym.arrays import as_numbers
from stl_gym.embeddings.encoders import ProgressTracker
from stl_gym.embeddings.encoding import Encoding
from stl_gym.embeddings.provenance import foreign_source
from stl_gym.errors import StlGymError
from stl_gym.world.suite import Suite, SuiteLike
from stl_gym.world.world import World, WorldLike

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
    takes_policy = False  # whether `from_stored` needs the user's own module
    checks_observations = True  # whether `predict` refuses those that are made for another agent

    def __init__(self, suite: Suite, encoding: Encoding) -> None:
        self.suite, self.encoding, self.name = suite, encoding, self.kind
        self.observation_size = suite.world.observation.size + encoding.size

    @property
    def env_kwargs(self) -> dict[str, Any]:
        """The keywords of `gymnasium.make` for the environment that it was trained in."""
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
        if self.encoding.tracker:
            # At every step, since a box's margin shows only its nearest side.
            if not self.encoding.tracker.fits_map(batch, world):
                raise StlGymError(
                    f"The observation's regions are not where they are in the world of the agent {self.name} "
                    f"({world.name}). {_REMEDY} For another map, train with `stl-gym train --world WORLD`. "
                    "If you alter the observed position on purpose, set agent.checks_observations = False."
                )
        elif is_first or not batch[:, world.observation.clock].all():  # a new vector comes at time 0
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
        """Whether the agent can drive in this world."""
        return world == self.suite.world

    def check_world(self, world: World) -> None:
        """Raise unless the agent `knows` this world."""
        if not self.knows(world):
            raise StlGymError(
                f"The agent {self.name} was trained in another world ({self.suite.world.name}). "
                "Train one for yours with `stl-gym train --world WORLD --specs SPECS`."
            )

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = False
    ) -> tuple[np.ndarray, Any]:
        """Choose actions, as Stable-Baselines3's ``predict`` does.

        It raises if it recognises another encoding's vector, or a program's margins from another map.

        Args:
            observation: of shape ``(width,)`` or ``(batch, width)``.
            state: the recurrent state that the last call returned, or None at first.
            episode_start: clears that state; one flag, or one for each row.
            deterministic: take a stochastic policy's most likely action.

        Returns:
            Actions in [-1, 1], ``(controls,)`` or ``(batch, controls)``, and the next recurrent state.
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
        """The agent, from the results of `to_stored`. ``policy`` is the user's own module if it `takes_policy`."""


class PlannedEncoding(NamedTuple):
    """What is known of a run's encoding before it is trained: the name that was asked for, its size and its tracker."""

    name: str
    size: int
    tracker: type[ProgressTracker] | None


class Trainer(ABC):
    """A learning algorithm, as the training pipeline drives it. `stl_gym.agents.algorithms` lists them.

    Args:
        suite: the formulas to learn, with their world.
        encoding: their vectors.
        settings: a `Settings` with at least ``updates``, ``validations`` and ``validation_starts``.
        seed: of all random choices. An update's depend on it and on `done` alone, so a resumed run repeats them.

    Attributes:
        updates: how many to make in all.
        done: the updates made.
        steps: the environment steps used.
    """

    default_encoding = "stl2vec"
    takes_policy = False  # whether the user's own module may be given, as a further argument
    own_threads = False  # whether it spreads its work over the cores itself, without torch's threads

    def __init__(self, suite: Suite, encoding: Encoding, settings: Any, seed: int) -> None:
        self.suite, self.encoding, self.settings, self.seed = suite, encoding, settings, seed
        self.updates, self.done, self.steps = settings.updates, 0, 0

    @staticmethod
    def default_specs(world: WorldLike | None) -> SuiteLike:
        """The formulas to train on in this world if the user names none."""
        return "paper369"

    @staticmethod  # noqa: B027
    def check(suite: Suite, encoding: PlannedEncoding, settings: Any, policy: Any) -> None:
        """Raise `StlGymError` if this could not be trained. It is called before a folder is made or time is spent."""

    @abstractmethod
    def update(self) -> None:
        """Learn once, and advance `done` and `steps`."""

    def on_validation(self, score: float, best_score: float, best: TrainedAgent) -> None:  # noqa: B027
        """React to a validation's mean robustness, given the best so far and the agent that had it."""

    @abstractmethod
    def agent(self) -> TrainedAgent:
        """A copy of the present policy, which later updates leave alone."""

    @abstractmethod
    def snapshot(self) -> dict[str, np.ndarray]:
        """The named arrays of a checkpoint: all that `restore` needs to carry on."""

    @abstractmethod
    def restore(self, snapshot: dict[str, np.ndarray]) -> None:
        """Carry on from the arrays that `snapshot` returned."""


def input_scaling(suite: Suite, encoding: Encoding, position_scale: float, vector_scale: float) -> np.ndarray:
    """What to subtract from an observation, and what to multiply it by then.

    The map's longer side comes to span ``2 * position_scale``, and another state's limits to span 4.
    The vectors, whatever their number of entries, get the total variance of 20 numbers with a standard deviation of
    ``vector_scale``.

    Returns these as the two rows of a float32 array ``(2, width)``.
    """
    world, (left, right, bottom, top) = suite.world, suite.world.extent
    unit = 2 * position_scale / (max(right - left, top - bottom) or 10.0)
    centres, layout = {"x": (left + right) / 2, "y": (bottom + top) / 2}, world.observation
    vectors = encoding.encode(suite).astype(float)
    spread = np.sqrt(vectors.var(axis=0).sum() / 20)
    scaling = np.empty((2, layout.size + encoding.size), np.float32)
    for column, (name, is_angle) in enumerate(zip(layout.sources, layout.is_angle, strict=True)):
        scaling[:, column] = (0, 1) if is_angle else (centres.get(name, 0), unit)
        if not is_angle and name not in centres and np.ptp(ends := world.limits.get(name, (0, 0))):
            scaling[:, column] = np.mean(ends), 4 / np.ptp(ends)
    scaling[:, layout.clock] = 0.5, 2
    scaling[0, layout.size :], scaling[1, layout.size :] = vectors.mean(axis=0), vector_scale / (spread or 1.0)
    return scaling

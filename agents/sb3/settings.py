"""The settings of the Stable-Baselines3 algorithms. Reading them imports neither that library nor torch."""

from dataclasses import dataclass
from typing import Literal

from stl_gym.settings import Settings
from stl_gym.validation import NonNegative, PositiveShare, Share, Whole


@dataclass(frozen=True)
class Sb3Settings(Settings):
    """What the Stable-Baselines3 algorithms share. Each field is a keyword of `train`."""

    updates: int = 300  # each collects one episode from every copy of the environment, then learns
    envs: int = 512
    reward: Literal["dense", "terminal"] = "dense"
    gamma: PositiveShare = 1.0

    layers: int = 3  # of the actor's perceptron, and of the critic's
    hidden: int = 64
    activation: Literal["relu", "tanh"] = "relu"
    table: Whole = 0  # if above 0, learn a matrix that first maps the vector to this many numbers
    position_scale: float = 3.0  # the map spans twice this once scaled
    vector_scale: float = 1.0

    optimizer: Literal["soap", "adam"] = "soap"
    learning_rate: float = 0.008
    decay: bool = True  # let the learning rate fall linearly to 0
    batch: int = 1280  # steps a gradient step

    validations: int = 20  # how often the agent is scored on validation starts, for the log and the checkpoint
    validation_starts: int = 4


@dataclass(frozen=True)
class PpoSettings(Sb3Settings):
    """Proximal policy optimisation (Schulman et al., arXiv 1707.06347)."""

    epochs: int = 3
    gae_lambda: Share = 0.95
    clip_range: float = 0.2
    initial_std: float = 0.5  # of the actions
    entropy: NonNegative = 0.005  # the weight of the entropy bonus
    value_weight: float = 0.5


@dataclass(frozen=True)
class RecurrentPpoSettings(PpoSettings):
    """PPO with an LSTM, from sb3-contrib."""

    layers: int = 2  # after the LSTM
    lstm_hidden: int = 32
    critic_memory: bool = True  # give the critic an LSTM of its own


@dataclass(frozen=True)
class SacSettings(Sb3Settings):
    """Soft actor-critic (Haarnoja et al., arXiv 1801.01290)."""

    gamma: PositiveShare = 0.9
    learning_rate: float = 0.003
    batch: int = 256
    gradient_steps: int = 64  # an update
    replay: int = 1_000_000  # steps that the replay buffer holds
    tau: PositiveShare = 0.2  # how far the target critics move at each gradient step
    initial_temperature: float = 0.05  # the weight of the entropy, which SAC then adapts
    target_std: float = 0.25  # it aims for the entropy of a normal distribution this wide


# By the name that a stored agent holds.
ALGORITHMS: dict[str, Sb3Settings] = {
    "recurrent-ppo": RecurrentPpoSettings(),
    "ppo": PpoSettings(),
    "sac": SacSettings(),
}

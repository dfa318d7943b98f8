"""The network that each algorithm's settings describe, for the trainer and for a stored agent alike."""

import math
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.policies import ActorCriticPolicy, BasePolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.sac.policies import SACPolicy

from stl_gym.agents.base import input_scaling
from stl_gym.agents.sb3.recurrent import FusedLstmPolicy
from stl_gym.agents.sb3.settings import PpoSettings, RecurrentPpoSettings, Sb3Settings
from stl_gym.embeddings.encoding import Encoding
from stl_gym.optim.soap import Soap
from stl_gym.world.suite import Suite


class ScaledInputs(BaseFeaturesExtractor):
    """Scale an observation, and map its last ``vector`` numbers to ``table`` numbers if both are above 0."""

    scaling: torch.Tensor

    def __init__(self, observation_space: spaces.Box, scaling: np.ndarray, vector: int, table: int) -> None:
        self.state_size = scaling.shape[1] - vector
        super().__init__(observation_space, self.state_size + (table if vector and table else vector))
        self.register_buffer("scaling", torch.tensor(scaling))
        # A bare matrix, since PPO would initialise a layer anew. Scaled vectors have a squared length near 20.
        self.table = torch.nn.Parameter(torch.randn(vector, table) / math.sqrt(20)) if vector and table else None

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        scaled = (observations - self.scaling[0]) * self.scaling[1]
        if self.table is None:
            return scaled
        return torch.cat([scaled[:, : self.state_size], scaled[:, self.state_size :] @ self.table], dim=1)


def describe_policy(suite: Suite, encoding: Encoding, settings: Sb3Settings) -> tuple[type[BasePolicy], dict[str, Any]]:
    """The policy's class and its keywords."""
    scaling = input_scaling(suite, encoding, settings.position_scale, settings.vector_scale)
    keywords: dict[str, Any] = {
        "features_extractor_class": ScaledInputs,
        "features_extractor_kwargs": {"scaling": scaling, "vector": encoding.size, "table": settings.table},
        "net_arch": [settings.hidden] * settings.layers,
        "activation_fn": torch.nn.ReLU if settings.activation == "relu" else torch.nn.Tanh,
    }
    if settings.optimizer == "soap":
        keywords["optimizer_class"] = Soap
    if not isinstance(settings, PpoSettings):
        return SACPolicy, keywords
    keywords["log_std_init"] = math.log(settings.initial_std)
    if not isinstance(settings, RecurrentPpoSettings):
        return ActorCriticPolicy, keywords
    keywords |= {"lstm_hidden_size": settings.lstm_hidden, "enable_critic_lstm": settings.critic_memory}
    return FusedLstmPolicy, keywords

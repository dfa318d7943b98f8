"""A trained generalist."""

from typing import Any

import numpy as np
import torch

from stl_gym.agents.base import TrainedAgent
from stl_gym.agents.generalist.policy import HIDDEN_SIZE, GeneralistPolicy
from stl_gym.agents.torch_state import load_module_arrays, module_arrays
from stl_gym.embeddings.encoding import Encoding
from stl_gym.errors import StlGymError
from stl_gym.world.suite import Suite
from stl_gym.world.world import World


class GeneralistAgent(TrainedAgent):
    """It takes any formula over its world's regions, from any start. An action is one pass of the network."""

    kind = "generalist"

    def __init__(self, suite: Suite, encoding: Encoding, network: GeneralistPolicy) -> None:
        super().__init__(suite, encoding)
        self.network = network

    @property
    def env_kwargs(self) -> dict[str, Any]:
        return {**super().env_kwargs, "encoding": self.encoding.kind}

    def knows(self, world: World) -> bool:
        return world.has_map_of(self.suite.world)

    def reads(self, encoding: Encoding, suite: Suite) -> bool:
        return encoding.kind == self.encoding.kind

    def _act(
        self, observations: np.ndarray, state: Any, starting: np.ndarray, deterministic: bool
    ) -> tuple[np.ndarray, Any]:
        return self.network.act(observations, self._carried(state, starting, HIDDEN_SIZE))

    def to_stored(self) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        return module_arrays(self.network), self.network.sizes

    @classmethod
    def from_stored(
        cls, suite: Suite, encoding: Encoding, arrays: dict[str, np.ndarray], description: dict[str, Any], policy: Any
    ) -> "GeneralistAgent":
        width, layers = len(arrays["narrow.bias"]), sum(name.endswith(".mix.bias") for name in arrays)
        if (description["width"], description["layers"]) != (width, layers):
            raise StlGymError("The weights do not have the shapes that the architecture states.")
        with torch.random.fork_rng(devices=[]):  # loading leaves the caller's random numbers alone
            network = GeneralistPolicy(suite.world, **description)
        load_module_arrays(network, arrays)
        return cls(suite, encoding, network)

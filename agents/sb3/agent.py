"""A policy trained by Stable-Baselines3, stored as plain arrays in place of that library's pickles."""

from dataclasses import asdict
from typing import Any

import numpy as np
import torch
from gymnasium import spaces

from stl_gym.agents.base import TrainedAgent
from stl_gym.agents.sb3.policies import describe_policy
from stl_gym.agents.sb3.settings import ALGORITHMS, Sb3Settings
from stl_gym.agents.torch_state import load_module_arrays, module_arrays
from stl_gym.embeddings.encoding import Encoding
from stl_gym.errors import require_known
from stl_gym.settings import changed
from stl_gym.world.suite import Suite


class Sb3Agent(TrainedAgent):
    """``policy`` is the library's own policy object, critic and input scaling included."""

    kind = "sb3"

    def __init__(self, suite: Suite, encoding: Encoding, settings: Sb3Settings, arrays: dict[str, np.ndarray]) -> None:
        super().__init__(suite, encoding)
        self.settings = settings
        policy_class, keywords = describe_policy(suite, encoding, settings)
        observations = spaces.Box(-np.inf, np.inf, (self.observation_size,), np.float32)
        actions = spaces.Box(-1, 1, (len(suite.world.controls),), np.float32)
        with torch.random.fork_rng(devices=[]):  # weights that are overwritten should not use the caller's numbers
            self.policy = policy_class(observations, actions, lambda _: 0.0, **keywords).float()
        load_module_arrays(self.policy, arrays)

    def _act(
        self, observations: np.ndarray, state: Any, starting: np.ndarray, deterministic: bool
    ) -> tuple[np.ndarray, Any]:
        return self.policy.predict(observations, state, starting, deterministic)

    def to_stored(self) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        algo = next(name for name, defaults in ALGORITHMS.items() if type(defaults) is type(self.settings))
        return module_arrays(self.policy), {"algo": algo, "settings": asdict(self.settings)}

    @classmethod
    def from_stored(
        cls, suite: Suite, encoding: Encoding, arrays: dict[str, np.ndarray], description: dict[str, Any], policy: Any
    ) -> "Sb3Agent":
        require_known("algorithm", description["algo"], ALGORITHMS)
        return cls(suite, encoding, changed(ALGORITHMS[description["algo"]], description["settings"]), arrays)

"""A trained built-in controller, run with NumPy alone."""

from dataclasses import asdict
from typing import Any

import numpy as np

from stl_gym.agents.base import TrainedAgent
from stl_gym.agents.bptt.network import NUMPY, Architecture
from stl_gym.arrays import group_rows
from stl_gym.embeddings.encoding import Encoding
from stl_gym.errors import StlGymError
from stl_gym.world.suite import Suite


class NetworkAgent(TrainedAgent):
    """With several members, the observation's vector is one-hot and picks the member."""

    kind = "network"

    def __init__(
        self,
        suite: Suite,
        encoding: Encoding,
        architecture: Architecture,
        weights: dict[str, np.ndarray],
        scaling: np.ndarray,
    ) -> None:
        super().__init__(suite, encoding)
        self.architecture, self.weights, self.scaling = architecture, weights, scaling
        shapes = {name: matrix.shape for name, matrix in weights.items()}
        if shapes != architecture.shapes or scaling.shape != (2, self.observation_size):
            raise StlGymError("The weights do not have the shapes that the architecture states.")

    def _act(
        self, observations: np.ndarray, state: Any, starting: np.ndarray, deterministic: bool
    ) -> tuple[np.ndarray, Any]:
        architecture, weights, split = self.architecture, self.weights, self.architecture.features
        state = self._carried(state, starting, architecture.state_size)
        inputs = ((observations - self.scaling[0]) * self.scaling[1])[:, : split + architecture.vector]
        if architecture.members == 1:
            rows, places = np.s_[None], np.s_[0]
        else:
            members, rows, places = group_rows(observations[:, split:].argmax(axis=1))
            weights = {name: matrix[members] for name, matrix in weights.items()}
        inputs = inputs[rows]
        context = architecture.context(weights, inputs[..., split:])
        actions, state = architecture.step(weights, inputs[..., :split], context, state[rows], NUMPY)
        return actions[places], state[places]

    def to_stored(self) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        return {**self.weights, "scaling": self.scaling}, asdict(self.architecture)

    @classmethod
    def from_stored(
        cls, suite: Suite, encoding: Encoding, arrays: dict[str, np.ndarray], description: dict[str, Any], policy: Any
    ) -> "NetworkAgent":
        weights = {name: array for name, array in arrays.items() if name != "scaling"}
        return cls(suite, encoding, Architecture(**description), weights, arrays["scaling"])

"""The built-in controller as a torch module."""

from collections.abc import Mapping

import numpy as np
import torch

from stl_gym.agents.bptt.network import Architecture, Operations

TORCH = Operations(torch.tanh, torch.sigmoid, lambda parts: torch.cat(parts, dim=-1))


class Policy(torch.nn.Module):
    """``scaling`` has two rows: what to subtract from an observation, and what to multiply it by then.

    With several members, a batch holds each member's rows in turn, equally many for each.
    """

    scaling: torch.Tensor

    def __init__(self, architecture: Architecture, weights: Mapping[str, np.ndarray], scaling: np.ndarray) -> None:
        super().__init__()
        self.architecture = architecture
        self.weights = torch.nn.ParameterDict({name: torch.tensor(weights[name]) for name in architecture.shapes})
        self.register_buffer("scaling", torch.tensor(scaling, dtype=torch.float32))

    def context(self, vectors: torch.Tensor) -> torch.Tensor:
        """`Architecture.context` for raw vectors ``(batch, size)``."""
        architecture = self.architecture
        columns = slice(architecture.features, architecture.features + architecture.vector)
        scaled = (vectors[:, : architecture.vector] - self.scaling[0, columns]) * self.scaling[1, columns]
        return architecture.context(self.weights, scaled.unflatten(0, (architecture.members, -1)))  # type: ignore[arg-type]

    def step(
        self, features: torch.Tensor, context: torch.Tensor, state: torch.Tensor | None
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """`forward`, from the observations' columns before the vector, ``(batch, features)``, and their `context`."""
        architecture, shift, scale = self.architecture, *self.scaling[:, : self.architecture.features]
        scaled = ((features - shift) * scale).unflatten(0, (architecture.members, -1))
        if state is None:
            state = scaled.new_zeros((*scaled.shape[:2], architecture.state_size))
        actions, state = architecture.step(self.weights, scaled, context, state, TORCH)  # type: ignore[arg-type]
        return actions.flatten(0, 1), state

    def forward(
        self, observation: torch.Tensor, state: torch.Tensor | None = None
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """From observations ``(batch, width)`` and the state, None at first, to actions and the next state."""
        split = self.architecture.features
        return self.step(observation[:, :split], self.context(observation[:, split:]), state)

"""One batch's gradient by torch's autograd. `fused` has the faster way for the built-in LSTM on the CPU."""

from collections.abc import Callable
from typing import Protocol

import numpy as np
import torch

from stl_gym.agents.bptt.rollout import rollout
from stl_gym.compiled.devices import CudaGraphed, send
from stl_gym.logic.backends.tensor_engine import indexed_scorer
from stl_gym.world.suite import Suite

Pull = Callable[[np.ndarray, np.ndarray], np.ndarray]  # from an index and states to a further gradient by the states


class Learner(Protocol):
    def backpropagate(self, index: np.ndarray, starts: np.ndarray, beta: float, weights: torch.Tensor) -> torch.Tensor:
        """Return each rollout's exact robustness, and leave the gradient of minus the weighted smooth ones."""


class TorchLearner:
    """For any policy and any batch."""

    def __init__(self, policy: torch.nn.Module, suite: Suite, vectors: np.ndarray) -> None:
        self.policy, self.suite = policy, suite
        self.vectors = torch.tensor(vectors).to(next(policy.parameters()))

    def backpropagate(
        self, index: np.ndarray, starts: np.ndarray, beta: float, weights: torch.Tensor, pull: Pull | None = None
    ) -> torch.Tensor:
        states = rollout(self.policy, starts, self.vectors[index], self.suite.world)
        scores = self.suite.scorer.robustness(states, index, beta)
        objective = (
            scores + (states * send(pull(index, states.numpy(force=True)), states)).sum((1, 2)) if pull else scores
        )
        objective.backward(-weights.to(scores))
        return self.suite.scorer.robustness(states.detach(), index)


class GraphLearner:
    """For a batch whose ``index`` never changes: all of it stays on the device, as one CUDA graph."""

    def __init__(self, policy: torch.nn.Module, suite: Suite, vectors: np.ndarray, index: np.ndarray) -> None:
        self.parameters = parameters = list(policy.parameters())
        shown = send(vectors[index], parameters[0])
        score = indexed_scorer(suite.scorer, suite.world.horizon + 1, index, shown)

        def gradients(starts: torch.Tensor, beta: torch.Tensor, weights: torch.Tensor) -> tuple[torch.Tensor, ...]:
            states = rollout(policy, starts, shown, suite.world)
            found = torch.autograd.grad(score(states, beta)[0], parameters, -weights)
            return score(states.detach(), None)[0], *(gradient.contiguous() for gradient in found)

        self.gradients = CudaGraphed(gradients)

    def backpropagate(self, index: np.ndarray, starts: np.ndarray, beta: float, weights: torch.Tensor) -> torch.Tensor:
        scores, *gradients = self.gradients(send(starts, weights), weights.new_full((), beta), weights)
        for parameter, gradient in zip(self.parameters, gradients, strict=True):
            parameter.grad = gradient
        return scores

"""One batch's gradient by torch's autograd. `fused` has the faster way for the built-in LSTM on the CPU."""

from collections.abc import Callable
from typing import Protocol

import numpy as np
import torch

from stl_gym.agents.bptt.rollout import closed_loop
from stl_gym.compiled.devices import CudaGraphed, send
from stl_gym.logic.backends.tensor_engine import indexed_scorer
from stl_gym.world.suite import Suite

Guide = Callable[[np.ndarray, np.ndarray], np.ndarray]  # as `Guidance.gradient`, from index and states


class Learner(Protocol):
    """A way to compute one batch's gradient."""

    def backpropagate(
        self, index: np.ndarray, starts: np.ndarray, noise: np.ndarray, beta: float, weights: torch.Tensor
    ) -> torch.Tensor:
        """Leave the gradient of minus the weighted sum of smooth robustness in the policy's parameters.

        Args:
            index: ``(rollouts,)``, each one's position in the suite.
            starts: ``(rollouts, states)``.
            noise: ``(rollouts, horizon, noisy states)``, from `Vehicle.draw_noise`.
            beta: the sharpness of the smooth minima and maxima.
            weights: ``(rollouts,)``.

        Returns:
            Each rollout's exact robustness, ``(rollouts,)``.
        """


class TorchLearner:
    """A `Learner` for any policy and any batch. ``vectors`` ``(formulas, size)`` are the suite's."""

    def __init__(self, policy: torch.nn.Module, suite: Suite, vectors: np.ndarray) -> None:
        self.policy, self.suite = policy, suite
        self.vectors = torch.tensor(vectors).to(next(policy.parameters()))

    def backpropagate(
        self,
        index: np.ndarray,
        starts: np.ndarray,
        noise: np.ndarray,
        beta: float,
        weights: torch.Tensor,
        guide: Guide | None = None,
    ) -> torch.Tensor:
        """As `Learner.backpropagate`. What ``guide`` returns is added to the gradient with respect to the states."""
        states, actions = closed_loop(self.policy, starts, self.vectors[index], self.suite.world, noise)
        scores = self.suite.scorer.robustness(states, index, beta, actions)
        objective = (
            scores + (states * send(guide(index, states.numpy(force=True)), states)).sum((1, 2)) if guide else scores
        )
        objective.backward(-weights.to(scores))
        return self.suite.scorer.robustness(states.detach(), index, actions=actions.detach())


class GraphLearner:
    """For a batch whose ``index`` never changes: all of it stays on the device, as one CUDA graph.

    So it cannot serve a suite with derived signals, which the host works out.
    """

    def __init__(self, policy: torch.nn.Module, suite: Suite, vectors: np.ndarray, index: np.ndarray) -> None:
        self.parameters = parameters = list(policy.parameters())
        shown = send(vectors[index], parameters[0])
        score = indexed_scorer(suite.scorer, suite.world.horizon + 1, index, shown)

        def gradients(
            starts: torch.Tensor, beta: torch.Tensor, weights: torch.Tensor, noise: torch.Tensor | None = None
        ) -> tuple[torch.Tensor, ...]:
            states = closed_loop(policy, starts, shown, suite.world, noise)[0]
            found = torch.autograd.grad(score(states, beta)[0], parameters, -weights)
            return score(states.detach(), None)[0], *(gradient.contiguous() for gradient in found)

        self.gradients = CudaGraphed(gradients)

    def backpropagate(
        self, index: np.ndarray, starts: np.ndarray, noise: np.ndarray, beta: float, weights: torch.Tensor
    ) -> torch.Tensor:
        """As `Learner.backpropagate`, for the ``index`` that the learner was made with."""
        draws = [send(noise, weights)] if noise.size else []
        scores, *gradients = self.gradients(send(starts, weights), weights.new_full((), beta), weights, *draws)
        for parameter, gradient in zip(self.parameters, gradients, strict=True):
            parameter.grad = gradient
        return scores

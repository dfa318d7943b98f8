"""The differentiable closed loop."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from stl_gym.agents.bptt.policy import Policy
from stl_gym.errors import StlGymError
from stl_gym.logic.expression import evaluate
from stl_gym.logic.torch_backend import FUNCTIONS
from stl_gym.world.suite import Suite, WorldLike
from stl_gym.world.world import World

Step = Callable[[torch.Tensor, Any], tuple[torch.Tensor, Any]]


def rollout(policy: torch.nn.Module, starts: Any, vectors: Any, world: WorldLike = "paper") -> torch.Tensor:
    """Drive from ``starts`` (batch, states), with ``vectors`` (batch, size) for the specifications.

    The policy sees the environment's observations. It is called as ``policy(observation)`` and returns
    actions, or, if it takes a second argument, as ``policy(observation, state)`` and returns
    ``(actions, state)``, with None as the first state. Actions are clipped to [-1, 1].
    Returns the states, (batch, horizon + 1, states), with gradients by the policy's parameters.
    """
    world, like = World.load(world), next(policy.parameters(), torch.empty(0))
    starts, vectors = ((array if torch.is_tensor(array) else torch.tensor(np.array(array))).to(like) for array in (starts, vectors))
    if starts.ndim != 2 or starts.shape[1] != len(world.start) or vectors.shape[:-1] != starts.shape[:1]:
        raise StlGymError(
            f"Expected starts of shape (batch, {len(world.start)}) and vectors of shape (batch, size), "
            f"not {tuple(starts.shape)} and {tuple(vectors.shape)}."
        )
    if type(policy) is not Policy:
        act = stepper(policy)
        return closed_loop(lambda features, state: act(torch.cat([features, vectors], dim=1), state), starts, world)
    drive = policy.drive(vectors)
    return closed_loop(lambda features, state: policy.step(features, drive, state), starts, world)


def stepper(policy: torch.nn.Module) -> Step:
    """Either form of policy as a function from observations and a state to actions and the next state."""
    if len(inspect.signature(policy.forward).parameters) > 1:
        return policy
    return lambda observation, state: (policy(observation), state)


def closed_loop(step: Step, starts: torch.Tensor, world: World) -> torch.Tensor:
    """Run a function of the state's features with the clock, in plain torch operations, on any device."""
    columns, memory = list(starts.unbind(1)), None
    states, shown, wanted = [starts], world.features(), (len(starts), len(world.controls))
    for t in range(world.horizon):
        features = evaluate(shown, dict(zip(world.dynamics.states, columns, strict=True)), FUNCTIONS)
        clock = torch.full_like(columns[0], t / world.horizon)
        actions, memory = step(torch.stack([*features, clock], dim=1), memory)
        if getattr(actions, "shape", None) != wanted:
            found = tuple(actions.shape) if isinstance(actions, torch.Tensor) else type(actions).__name__
            raise StlGymError(f"The policy must return actions of shape {wanted}, not {found}.")
        inputs = dict(zip(world.inputs, [*columns, *actions.clamp(-1, 1).unbind(1)], strict=True))
        columns = evaluate(world.transition, inputs, FUNCTIONS)
        states.append(torch.stack(columns, dim=1))
    return torch.stack(states, dim=1)


class TorchLearner:
    """Rollouts of any policy on a suite's formulas, and their gradient, by torch's autograd."""

    def __init__(self, policy: torch.nn.Module, suite: Suite, vectors: np.ndarray) -> None:
        self.policy, self.suite = policy, suite
        self.vectors = torch.tensor(vectors).to(next(policy.parameters()))

    def backpropagate(self, index: np.ndarray, starts: np.ndarray, beta: float, weights: torch.Tensor) -> torch.Tensor:
        """Return each rollout's exact robustness, and backpropagate minus the weighted sum of the smooth one."""
        states = rollout(self.policy, starts, self.vectors[index], self.suite.world)
        scores = self.suite.robustness(states, index, beta)
        scores.backward(-weights.to(scores))
        return self.suite.robustness(states.detach(), index)

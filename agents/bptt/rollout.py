"""The differentiable closed loop."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from stl_gym.agents.bptt.policy import Policy
from stl_gym.errors import StlGymError
from stl_gym.logic.backends.tensor_engine import FUNCTIONS
from stl_gym.logic.syntax.expression import evaluate
from stl_gym.world.world import World, WorldLike

Step = Callable[[torch.Tensor, Any], tuple[torch.Tensor, Any]]


def rollout(policy: torch.nn.Module, starts: Any, vectors: Any, world: WorldLike = "paper") -> torch.Tensor:
    """Drive from ``starts`` (batch, states), with ``vectors`` (batch, size) for the specifications.

    The policy sees the environment's observations. It is called as ``policy(observation)`` and returns
    actions, or, if it has a second argument with no default or a default of None, as
    ``policy(observation, state)`` and returns
    ``(actions, state)``, with None as the first state. Actions are clipped to [-1, 1].
    Returns the states, (batch, horizon + 1, states), with gradients by the policy's parameters. There is no noise.
    """
    return closed_loop(policy, starts, vectors, World.load(world))[0]


def closed_loop(
    policy: torch.nn.Module, starts: Any, vectors: Any, world: World, noise: Any = None
) -> tuple[torch.Tensor, torch.Tensor]:
    """The states of `rollout`, and its actions ``(batch, horizon, controls)``.

    ``noise`` is ``(batch, horizon, noisy states)``, from `Vehicle.draw_noise`.
    """
    like = next(policy.parameters(), torch.empty(0))
    starts, vectors = ((x if torch.is_tensor(x) else torch.tensor(np.array(x))).to(like) for x in (starts, vectors))
    if starts.ndim != 2 or starts.shape[1] != len(world.start) or vectors.shape[:-1] != starts.shape[:1]:
        raise StlGymError(
            f"Expected starts of shape (batch, {len(world.start)}) and vectors of shape (batch, size), "
            f"not {tuple(starts.shape)} and {tuple(vectors.shape)}."
        )
    noise = None if noise is None else torch.as_tensor(noise).to(like)
    vehicle, step, hidden = world.vehicle, _on_features(policy, vectors), None
    transition, names = (vehicle.transition, vehicle.inputs) if noise is None else vehicle.noisy_transition
    state, states, actions = list(starts.unbind(1)), [], []
    wanted = len(starts), len(world.controls)
    for t in range(world.horizon):
        states.append(torch.stack(state, dim=1))
        columns = world.observation.features(state, FUNCTIONS)
        columns.insert(world.observation.clock, torch.full_like(state[0], t / world.horizon))
        chosen, hidden = step(torch.stack(columns, dim=1), hidden)
        if getattr(chosen, "shape", None) != wanted:
            found = tuple(chosen.shape) if isinstance(chosen, torch.Tensor) else type(chosen).__name__
            raise StlGymError(f"The policy must return actions of shape {wanted}, not {found}.")
        actions.append(chosen.clamp(-1, 1))
        inputs = [*state, *actions[-1].unbind(1), *(() if noise is None else noise[:, t].unbind(1))]
        state = evaluate(transition, dict(zip(names, inputs, strict=True)), FUNCTIONS)
    return torch.stack([*states, torch.stack(state, dim=1)], dim=1), torch.stack(actions, dim=1)


def stepper(policy: torch.nn.Module) -> Step:
    """Either form of policy as a function from observations and a state to actions and the next state."""
    forward = getattr(policy, "_orig_mod", policy).forward  # `torch.compile` hides the signature
    others = list(inspect.signature(forward).parameters.values())[1:2]
    if any(other.kind is other.POSITIONAL_OR_KEYWORD and other.default in (None, other.empty) for other in others):
        return policy
    return lambda observation, state: (policy(observation), state)


def _on_features(policy: torch.nn.Module, vectors: torch.Tensor) -> Step:
    """The policy as a function of the part of the observation that changes."""
    if type(policy) is Policy:
        constant = policy.context(vectors)
        return lambda features, state: policy.step(features, constant, state)
    step = stepper(policy)
    return lambda features, state: step(torch.cat([features, vectors], dim=1), state)

"""A world's dynamics in plain torch operations, on any device."""

from collections.abc import Callable

import torch

from stl_gym.logic.expression import evaluate
from stl_gym.logic.tensor_engine import FUNCTIONS
from stl_gym.world.world import World

Columns = dict[str, torch.Tensor]  # each state by name, of shape (batch,)


def drive(world: World, starts: torch.Tensor, act: Callable[[int, Columns], torch.Tensor]) -> torch.Tensor:
    """The states ``(batch, horizon + 1, states)`` under ``act(step, state)``, which gives ``(batch, controls)``."""
    states, columns = [starts], list(starts.unbind(1))
    for t in range(world.horizon):
        actions = act(t, dict(zip(world.dynamics.states, columns, strict=True)))
        columns = evaluate(
            world.transition, dict(zip(world.inputs, [*columns, *actions.unbind(1)], strict=True)), FUNCTIONS
        )
        states.append(torch.stack(columns, dim=1))
    return torch.stack(states, dim=1)

"""A world's derived signals as one differentiable operation on torch tensors."""

from collections.abc import Callable
from typing import Any

import torch

from stl_gym.errors import StlGymError


class _Extend(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, states: torch.Tensor, actions: Any, extend: Any) -> torch.Tensor:
        given = actions.numpy(force=True) if torch.is_tensor(actions) else actions
        traces, context.pull_back = extend(states.double().numpy(force=True), given)
        return torch.from_numpy(traces).to(states)

    @staticmethod
    def backward(context: Any, given: torch.Tensor) -> Any:
        if torch.is_grad_enabled():
            raise StlGymError("Obstacles, limits, controls and regions that move have first derivatives only.")
        found = zip(context.pull_back(given.double().numpy(force=True)), context.needs_input_grad, strict=False)
        return *(torch.from_numpy(x).to(given) if is_needed and x is not None else None for x, is_needed in found), None


def extend_tensor(extend: Callable[..., Any], states: torch.Tensor, actions: Any) -> torch.Tensor:
    """A `DerivedSignals.extend` with gradients by the states and the actions."""
    return _Extend.apply(states, actions, extend)

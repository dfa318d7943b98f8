"""Robustness of torch tensors."""

from typing import Any

import torch
from torch.autograd.function import once_differentiable

from stl_gym.logic.engine import Engine


def _root(x: torch.Tensor) -> torch.Tensor:
    """The square root, with a gradient of 0 at 0, so that a disc's centre has a finite one."""
    return torch.where(x == 0, 0, torch.where(x == 0, 1, x).sqrt())


# What `expression.evaluate` needs. Unlike `torch.minimum`, `clamp` also takes a plain number.
FUNCTIONS: dict[str, Any] = {
    **{name: getattr(torch, name) for name in ("abs", "sin", "cos", "tan")},
    "sqrt": _root,
    "min": lambda x, y: y.clamp(max=x) if isinstance(x, float) else x.clamp(max=y),
    "max": lambda x, y: y.clamp(min=x) if isinstance(x, float) else x.clamp(min=y),
}


class _CompiledRobustness(torch.autograd.Function):
    """The compiled engine as one differentiable operation."""

    @staticmethod
    def forward(context: Any, states: torch.Tensor, engine: Engine, index: Any, beta: float | None) -> Any:
        traces = states.double().numpy(force=True)
        if index is not None and context.needs_input_grad[0]:
            # With one score a trace, the gradient costs little more while the values are still in the cache.
            scores, context.gradient = engine.gradient(traces, index, beta)
        else:
            scores, context.gradient = engine.robustness(traces, index, beta), None
            context.engine, context.beta = engine, beta
            context.save_for_backward(states)
        return torch.as_tensor(scores).to(states)

    @staticmethod
    @once_differentiable
    def backward(context: Any, given: torch.Tensor) -> Any:
        weights = given.double().numpy(force=True)
        if context.gradient is not None:
            gradient = context.gradient * weights[..., None, None]
        else:
            traces = context.saved_tensors[0].double().numpy(force=True)
            gradient = context.engine.gradient(traces, None, context.beta, weights)[1]
        return torch.from_numpy(gradient).to(given), None, None, None


def tensor_robustness(engine: Engine, states: torch.Tensor, index: Any, beta: float | None) -> torch.Tensor:
    if not states.is_floating_point():
        states = states.to(torch.get_default_dtype())
    index = index.numpy(force=True) if isinstance(index, torch.Tensor) else index
    return _CompiledRobustness.apply(states, engine, index, beta)

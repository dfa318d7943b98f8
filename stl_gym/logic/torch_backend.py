"""Robustness of torch tensors: by the compiled engine, or for large batches on an accelerator by the tensor engine."""

import math
from typing import Any

import numpy as np
import torch
from torch.autograd.function import once_differentiable

from stl_gym.logic.engine import Engine, check_beta
from stl_gym.logic.tensor_engine import own_scorer, tensor_program

# Past these the tensor engine's tables or its padding cost more than a trip to the CPU.
_LONGEST_UNROLLED_TRACE, _MOST_PADDING = 256, 4
_FEWEST_TRACES = 1024  # and below this its many small operations do


class _CompiledRobustness(torch.autograd.Function):
    """The compiled engine as one differentiable operation. NumPy does the conversions, being quicker to call."""

    @staticmethod
    def forward(context: Any, states: torch.Tensor, engine: Engine, index: Any, beta: float | None) -> Any:
        traces = states.numpy(force=True)
        if index is not None and context.needs_input_grad[0]:
            # With one score a trace, the gradient costs little more while the values are still in the cache.
            scores, context.gradient = engine.gradient(traces, index, beta)
        else:
            scores, context.gradient = engine.robustness(traces, index, beta), None
            context.engine, context.beta = engine, beta
            context.save_for_backward(states)
        return _tensor(scores, traces.dtype, states)

    @staticmethod
    @once_differentiable
    def backward(context: Any, given: torch.Tensor) -> Any:
        weights = given.numpy(force=True)
        if context.gradient is not None:
            gradient = context.gradient * weights[..., None, None]
        else:
            traces = context.saved_tensors[0].numpy(force=True)
            gradient = context.engine.gradient(traces, None, context.beta, weights)[1]
        return _tensor(gradient, weights.dtype, given), None, None, None


def _tensor(array: np.ndarray, dtype: np.dtype, like: torch.Tensor) -> torch.Tensor:
    tensor = torch.from_numpy(np.asarray(array, dtype))
    return tensor if like.is_cpu else tensor.to(like.device)


def tensor_robustness(engine: Engine, states: torch.Tensor, index: Any, beta: float | None) -> torch.Tensor:
    if states.dtype not in (torch.float32, torch.float64):
        single = tensor_robustness(engine, states.float(), index, beta)
        return single.to(states.dtype) if states.is_floating_point() else single
    index = index.numpy(force=True) if isinstance(index, torch.Tensor) else index
    scores = None if states.is_cpu else on_device(engine, states, index, beta)
    return _CompiledRobustness.apply(states, engine, index, beta) if scores is None else scores


def on_device(engine: Engine, states: torch.Tensor, index: Any, beta: float | None) -> torch.Tensor | None:
    """The tensor engine's result; or None if the compiled engine would be quicker, or has an error to word."""
    index = None if index is None else np.asarray(index)
    batch = engine.check_shapes(tuple(states.shape), None if index is None else index.shape)
    check_beta(beta)
    length, size = states.shape[-2], math.prod(batch)
    if size < _FEWEST_TRACES or not engine.samples_needed.max() <= length <= _LONGEST_UNROLLED_TRACE:
        return None
    traces = states.reshape(size, length, -1)
    if index is None:
        scores, finite = tensor_program(engine, length, None, traces)(traces[None], beta)
        scores = scores.T.reshape(*batch, -1)
    else:
        owners = engine.assign(index, batch, size)[0]
        counts = np.bincount(owners)
        if np.count_nonzero(counts) * counts.max() > _MOST_PADDING * size:
            return None
        scores, finite = own_scorer(engine, length, owners, traces)(traces, beta)
        scores = scores.reshape(batch)
    return scores if finite else None

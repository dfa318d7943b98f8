"""Robustness of torch tensors: by the compiled engine, or for large batches on an accelerator by the tensor engine.

The kernels give first derivatives in reverse mode. Higher ones, and forward mode, come from plain tensor operations.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch.autograd import forward_ad

from stl_gym.errors import StlGymError
from stl_gym.logic.backends.tensor_engine import indexed_scorer, tensor_program
from stl_gym.logic.semantics.primitives import check_beta

if TYPE_CHECKING:
    from stl_gym.logic.engine import Engine

# Past these the tensor engine's tables or its padding cost more than a trip to the CPU.
_LONGEST_UNROLLED_TRACE, _MOST_PADDING = 256, 4
_FEWEST_TRACES = 1024  # and below this its many small operations do


class _CompiledRobustness(torch.autograd.Function):
    """The compiled engine as one differentiable operation. NumPy does the conversions, being quicker to call."""

    @staticmethod
    def forward(context: Any, states: torch.Tensor, index: Any, engine: Engine, beta: float | None) -> Any:
        traces = states.numpy(force=True)
        if index is not None and context.needs_input_grad[0]:
            # With one score a trace, the gradient costs little more while the values are still in the cache.
            scores, context.gradient = engine.gradient(traces, index, beta)
        else:
            scores, context.gradient = engine.robustness(traces, index, beta), None
        context.index, context.engine, context.beta = index, engine, beta
        context.save_for_backward(states)
        return _tensor(scores, traces.dtype, states)

    @staticmethod
    def backward(context: Any, given: torch.Tensor) -> Any:
        if context.gradient is None or torch.is_grad_enabled() or _is_transformed() or _is_vectorized(given):
            (states,) = context.saved_tensors
            index = _index_tensor(context.index, context.engine, states)
            return _gradient(states, given, index, context.engine, context.beta), None, None, None
        weights = given.numpy(force=True)
        return _tensor(context.gradient * weights[..., None, None], weights.dtype, given), None, None, None


class _Batched(torch.autograd.Function):
    """An operation that `torch.func` can transform. Its tensors share their batch axes, and `vmap` adds one more."""

    @staticmethod
    def setup_context(context: Any, inputs: Any, output: Any) -> None:
        *tensors, context.engine, context.beta = inputs
        context.save_for_backward(*tensors)

    @classmethod
    def vmap(cls, info: Any, axes: Any, *inputs: Any) -> Any:
        def batch_first(value: Any, axis: int | None) -> Any:
            if not isinstance(value, torch.Tensor):
                return value
            return value.expand(info.batch_size, *value.shape) if axis is None else value.movedim(axis, 0)

        return cls.apply(*map(batch_first, inputs, axes)), 0


class _Scores(_Batched):
    """`_CompiledRobustness` in the form that `torch.func` needs, which takes longer to call."""

    @staticmethod
    def forward(states: torch.Tensor, index: Any, engine: Engine, beta: float | None) -> Any:
        traces = states.numpy(force=True)
        return _tensor(engine.robustness(traces, _array(index), beta), traces.dtype, states)

    @staticmethod
    def backward(context: Any, given: torch.Tensor) -> Any:
        states, index = context.saved_tensors
        return _gradient(states, given, index, context.engine, context.beta), None, None, None


class _Gradient(_Batched):
    """The compiled gradient of the weighted scores, as an operation that can be differentiated again."""

    @staticmethod
    def forward(states: torch.Tensor, weights: torch.Tensor, index: Any, engine: Engine, beta: float | None) -> Any:
        traces = states.numpy(force=True)
        return _tensor(engine.gradient(traces, _array(index), beta, _array(weights))[1], traces.dtype, states)

    @staticmethod
    def backward(context: Any, given: torch.Tensor) -> Any:
        states, weights, index = context.saved_tensors
        gradient = _plain_gradient(states, index, context.engine, context.beta)
        return *torch.func.vjp(gradient, states, weights)[1](given), None, None, None


class _Untransformed(torch.autograd.Function):
    """Call a function of the index outside `torch.func`'s transforms, where it can read values and cache tensors."""

    @staticmethod
    def forward(function: Callable[[Any], Any], index: Any) -> Any:
        return function(_array(index))

    @staticmethod
    def setup_context(context: Any, inputs: Any, output: Any) -> None:
        """There is nothing to differentiate."""

    @staticmethod
    def vmap(*arguments: Any) -> Any:
        raise StlGymError(
            "Second and forward-mode derivatives of robustness cannot vmap over the index. "
            "Give the whole batch with its index, or leave the index out."
        )


def _is_forward_mode() -> bool:
    return forward_ad._current_level >= 0


def _is_transformed() -> bool:
    return torch._C._are_functorch_transforms_active() or _is_forward_mode()


def _is_vectorized(tensor: torch.Tensor) -> bool:
    """Whether it comes from ``vectorize=True`` or ``is_grads_batched=True``, which hide its values."""
    return torch._C._functorch.is_legacy_batchedtensor(tensor)


def _gradient(states: torch.Tensor, weights: torch.Tensor, index: Any, engine: Engine, beta: float | None) -> Any:
    if _is_forward_mode() or _is_vectorized(weights):
        return _plain_gradient(states, index, engine, beta)(states, weights)
    is_last = not (torch.is_grad_enabled() or _is_transformed())
    return (_Gradient.forward if is_last else _Gradient.apply)(states, weights, index, engine, beta)


def _plain_gradient(like: torch.Tensor, index: Any, engine: Engine, beta: float | None) -> Callable[..., Any]:
    score = _plain_scorer(like, index, engine, beta)
    return lambda states, weights: torch.func.vjp(score, states)[1](weights)[0]


def _plain_scorer(like: torch.Tensor, index: Any, engine: Engine, beta: float | None) -> Callable[..., Any]:
    """The scores as a function of the states in plain tensor operations. It leaves all checks to the caller."""
    batch, (length, signals) = like.shape[:-2], like.shape[-2:]
    shape, flat = batch if index is not None else (*batch, len(engine.formulas)), (math.prod(batch), length, signals)
    if not flat[0]:
        return lambda states: states.sum().expand(shape)
    if index is None:
        program = _Untransformed.apply(lambda _: tensor_program(engine, length, None, like), None)
        return lambda states: program(states.reshape(1, *flat), beta, plain=True)[0].T.reshape(shape)
    score = _Untransformed.apply(lambda labels: indexed_scorer(engine, length, labels.ravel(), like), index)
    return lambda states: score(states.reshape(flat), beta, plain=True)[0].reshape(shape)


def _index_tensor(index: Any, engine: Engine, states: torch.Tensor) -> torch.Tensor | None:
    """The index with one entry for each trace."""
    if index is not None and not isinstance(index, torch.Tensor):
        index = np.array(index)
        engine.assign(index, index.shape, index.size)  # it words the errors
        index = torch.from_numpy(index.astype(np.int64))
    batch = engine.check_shapes(tuple(states.shape), None if index is None else tuple(index.shape))
    return None if index is None else index.expand(batch)


def _array(value: Any) -> Any:
    return value.numpy(force=True) if isinstance(value, torch.Tensor) else value


def _tensor(array: np.ndarray, dtype: np.dtype, like: torch.Tensor) -> torch.Tensor:
    tensor = torch.from_numpy(np.asarray(array, dtype))
    return tensor if like.is_cpu else tensor.to(like.device)


def tensor_robustness(engine: Engine, states: torch.Tensor, index: Any, beta: float | None) -> torch.Tensor:
    """`Engine.robustness` for a tensor ``(..., samples, signals)``. The result is on its device, with gradients."""
    if states.dtype not in (torch.float32, torch.float64):
        single = tensor_robustness(engine, states.float(), index, beta)
        return single.to(states.dtype) if states.is_floating_point() else single
    if _is_transformed():
        index = _index_tensor(index, engine, states)
        if not _is_forward_mode():
            return _Scores.apply(states, index, engine, beta)
        _Scores.apply(states.detach(), index, engine, beta)  # for its checks
        return _plain_scorer(states, index, engine, beta)(states)
    index = None if index is None else np.array(_array(index))  # a copy, since a later derivative reads it
    scores = None if states.is_cpu else on_device(engine, states, index, beta)
    return _CompiledRobustness.apply(states, index, engine, beta) if scores is None else scores


def on_device(engine: Engine, states: torch.Tensor, index: Any, beta: float | None) -> torch.Tensor | None:
    """`tensor_robustness` by the tensor engine; or None if the compiled one is quicker, or has an error to report."""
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
        labels = engine.assign(index, batch, size)[0]
        counts = np.bincount(labels)
        if np.count_nonzero(counts) * counts.max() > _MOST_PADDING * size:
            return None
        scores, finite = indexed_scorer(engine, length, labels, traces)(traces, beta)
        scores = scores.reshape(batch)
    return scores if finite else None

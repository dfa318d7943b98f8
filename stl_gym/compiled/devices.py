"""Choosing a device, and keeping it busy. torch is imported only where an accelerator is in question."""

import gc
from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from stl_gym.errors import StlGymError

Device = Literal["auto", "cpu", "cuda"]


def choose_device(wanted: Device, large_enough: bool) -> str:
    """``"cpu"`` or ``"cuda"``. ``"auto"`` takes a CUDA device if there is one and the job is ``large_enough``."""
    if wanted == "cpu" or (wanted == "auto" and not large_enough):
        return "cpu"
    import torch

    if wanted == "cuda" and not torch.cuda.is_available():
        raise StlGymError("There is no CUDA device, or this build of torch cannot use one.")
    return "cuda" if torch.cuda.is_available() else "cpu"


def send(array: np.ndarray, like: Any) -> Any:
    """Copy an array to a tensor's device and type, without waiting for the device."""
    import torch

    tensor = torch.tensor(array, dtype=like.dtype)
    return (tensor.pin_memory() if like.is_cuda else tensor).to(like.device, non_blocking=True)


class CudaGraphed:
    """A function of tensors with fixed shapes, recorded as a CUDA graph on its first call and replayed after.

    A replay overwrites the tensors that the last one returned. On other devices it is an ordinary call.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.graph: Any = None

    def __call__(self, *inputs: Any) -> Any:
        if not inputs[0].is_cuda:
            return self.function(*inputs)
        if self.graph is None:
            self._record([tensor.clone() for tensor in inputs])
        for held, tensor in zip(self.inputs, inputs, strict=True):
            held.copy_(tensor)
        self.graph.replay()
        return self.outputs

    def _record(self, inputs: list[Any]) -> None:
        import torch

        side = torch.cuda.Stream()  # libraries must set themselves up before the recording, off its stream
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            for _ in range(3):
                self.function(*inputs)
        torch.cuda.current_stream().wait_stream(side)
        gc.collect()  # freeing an old graph during the recording is a CUDA error
        self.inputs, self.graph = inputs, torch.cuda.CUDAGraph()
        with torch.cuda.graph(self.graph):
            self.outputs = self.function(*inputs)

"""The gradient of smooth robustness by the actions, on the CPU or on an accelerator."""

from typing import Any

import numpy as np

from stl_gym.compiled.devices import CudaGraphed, send
from stl_gym.planning.problems import Problems


class CompiledBackend:
    def __init__(self, problems: Problems) -> None:
        self.problems = problems

    def gradient(self, actions: Any, beta: float) -> Any:
        return self.problems.smooth(actions, beta)[1]

    def send(self, actions: np.ndarray) -> Any:
        return actions

    def fetch(self, actions: Any) -> np.ndarray:
        return actions


class TensorBackend:
    """`CompiledBackend` for tensors on a device, which it never waits for."""

    def __init__(self, problems: Problems, device: str) -> None:
        import torch

        from stl_gym.logic.backends.tensor_engine import FUNCTIONS, indexed_scorer

        with torch.inference_mode(False):
            world, starts = problems.suite.world, torch.tensor(problems.starts, device=device)
        score = indexed_scorer(problems.suite.scorer, world.horizon + 1, problems.index, starts)

        # It must not refer to `self`: a cycle would keep the CUDA graph alive until the collector runs.
        def gradient(actions: torch.Tensor, beta: torch.Tensor) -> torch.Tensor:
            with torch.inference_mode(False), torch.enable_grad():
                actions, beta = actions.detach().clone().requires_grad_(), beta.clone()
                by_step = actions.unbind(1)
                steps = world.vehicle.unroll(
                    starts.unbind(1), lambda t, _: by_step[t].unbind(1), len(by_step), FUNCTIONS
                )
                states = torch.stack([torch.stack(list(state), dim=1) for state in steps], dim=1)
                return torch.autograd.grad(score(states, beta)[0].sum(), actions)[0]

        self.starts, self._gradient = starts, CudaGraphed(gradient)

    def gradient(self, actions: Any, beta: float) -> Any:
        return self._gradient(actions, actions.new_full((), beta))

    def send(self, actions: np.ndarray) -> Any:
        return send(actions, self.starts)

    def fetch(self, actions: Any) -> np.ndarray:
        return actions.numpy(force=True)

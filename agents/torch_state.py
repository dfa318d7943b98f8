"""torch's state: its global settings, and modules and optimisers as plain arrays, which need no pickle."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from stl_gym.agents.base import Trainer
from stl_gym.errors import StlGymError
from stl_gym.storage import group, ungroup


@contextmanager
def seeded_globals(generator: np.random.Generator) -> Iterator[None]:
    """Seed NumPy and torch, and give the caller's state on the CPU back afterwards.

    It is for code that draws on the global generators: Stable-Baselines3, and users' policies with dropout.
    """
    seed, numpy_state = int(generator.integers(2**31)), np.random.get_state()
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        np.random.seed(seed)
        try:
            yield
        finally:
            np.random.set_state(numpy_state)


@contextmanager
def single_precision() -> Iterator[None]:
    """For libraries that assume that torch's default type is float32."""
    before = torch.get_default_dtype()
    torch.set_default_dtype(torch.float32)
    try:
        yield
    finally:
        torch.set_default_dtype(before)


def module_arrays(module: torch.nn.Module) -> dict[str, np.ndarray]:
    """A copy of the module's ``state_dict``, as NumPy arrays."""
    return {name: tensor.numpy(force=True).copy() for name, tensor in module.state_dict().items()}


def load_module_arrays(module: torch.nn.Module, arrays: dict[str, np.ndarray]) -> None:
    """Put the result of `module_arrays` into a module, or raise if it does not fit."""
    try:
        module.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})
    except RuntimeError as error:
        raise StlGymError(f"The stored weights do not fit the policy. {error}") from None


class TorchTrainer(Trainer):
    """A `Trainer` whose checkpoint holds its counts, its ``policy`` and the state of its optimisers."""

    policy: torch.nn.Module
    optimizer: torch.optim.Optimizer

    def optimizers(self) -> dict[str, torch.optim.Optimizer]:
        """Each optimiser by its name in a checkpoint."""
        return {"optimizer": self.optimizer}

    def snapshot(self) -> dict[str, np.ndarray]:
        arrays = {"counts": np.array([self.done, self.steps])} | group(module_arrays(self.policy), "policy")
        for name, optimizer in self.optimizers().items():
            for number, state in optimizer.state_dict()["state"].items():
                arrays |= group({f"{number}.{key}": x.numpy(force=True).copy() for key, x in state.items()}, name)
        return arrays

    def restore(self, snapshot: dict[str, np.ndarray]) -> None:
        self.done, self.steps = snapshot["counts"][:2].tolist()
        load_module_arrays(self.policy, ungroup(snapshot, "policy"))
        for name, optimizer in self.optimizers().items():
            states: dict[int, dict[str, torch.Tensor]] = {}
            for path, array in ungroup(snapshot, name).items():
                number, key = path.split(".", 1)
                states.setdefault(int(number), {})[key] = torch.tensor(array)
            optimizer.load_state_dict({**optimizer.state_dict(), "state": states})

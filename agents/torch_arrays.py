"""The state of torch modules and optimisers as plain arrays, so that storing it needs no pickle."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from stl_gym.errors import StlGymError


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
    return {name: tensor.numpy(force=True).copy() for name, tensor in module.state_dict().items()}


def load_module_arrays(module: torch.nn.Module, arrays: dict[str, np.ndarray]) -> None:
    try:
        module.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})
    except RuntimeError as error:
        raise StlGymError(f"The stored weights do not fit the policy. {error}") from None


def optimizer_arrays(optimizer: torch.optim.Optimizer) -> dict[str, np.ndarray]:
    states = optimizer.state_dict()["state"].items()
    return {
        f"{number}.{name}": value.numpy(force=True).copy() for number, state in states for name, value in state.items()
    }


def load_optimizer_arrays(optimizer: torch.optim.Optimizer, arrays: dict[str, np.ndarray]) -> None:
    states: dict[int, dict[str, torch.Tensor]] = {}
    for key, array in arrays.items():
        number, name = key.split(".", 1)
        states.setdefault(int(number), {})[name] = torch.tensor(array)
    optimizer.load_state_dict({**optimizer.state_dict(), "state": states})

"""A user's own torch policy as an agent."""

from typing import Any

import numpy as np
import torch
from torch.utils._pytree import tree_map

from stl_gym.agents.base import TrainedAgent
from stl_gym.agents.bptt.rollout import stepper
from stl_gym.agents.torch_state import load_module_arrays, module_arrays
from stl_gym.embeddings.encoding import Encoding
from stl_gym.errors import StlGymError
from stl_gym.storage import MisfitError
from stl_gym.world.suite import Suite


class ModuleAgent(TrainedAgent):
    """Runs the user's ``policy``, which is called as `rollout` describes."""

    kind, takes_policy = "module", True

    def __init__(self, suite: Suite, encoding: Encoding, policy: torch.nn.Module) -> None:
        super().__init__(suite, encoding)
        self.policy = policy.eval()

    @torch.no_grad()
    def _act(
        self, observations: np.ndarray, state: Any, starting: np.ndarray, deterministic: bool
    ) -> tuple[np.ndarray, Any]:
        step, inputs = stepper(self.policy), torch.tensor(observations).to(next(self.policy.parameters()))
        result = step(inputs, state)
        if state is not None and starting.any():
            # Only the policy knows its first state, so the starting rows come from a second call.
            # A call with one row shows which axis of each tensor is the batch's.
            rows = torch.tensor(starting, device=inputs.device)

            def merge(carried: torch.Tensor, fresh: torch.Tensor, single: torch.Tensor) -> torch.Tensor:
                shape = [len(rows) if size != one else 1 for size, one in zip(fresh.shape, single.shape, strict=True)]
                return torch.where(rows.view(shape), fresh, carried)

            result = tree_map(merge, result, step(inputs, None), step(inputs[:1], None))
        return result[0].clamp(-1, 1).float().numpy(force=True), result[1]

    def to_stored(self) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        return module_arrays(self.policy), {"class": type(self.policy).__name__}

    @classmethod
    def from_stored(
        cls, suite: Suite, encoding: Encoding, arrays: dict[str, np.ndarray], description: dict[str, Any], policy: Any
    ) -> "ModuleAgent":
        if not isinstance(policy, torch.nn.Module):
            raise MisfitError(f"policy must be an instance of torch.nn.Module, not {policy!r}.")
        try:
            load_module_arrays(policy, arrays)
        except StlGymError as error:
            given, trained = type(policy).__name__, description["class"]
            raise MisfitError(f"This {given} does not fit the run, which trained a {trained}. {error}") from None
        return cls(suite, encoding, policy)

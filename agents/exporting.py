"""A BPTT agent's step as an ONNX model."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from stl_gym.agents.bptt.module_agent import ModuleAgent
from stl_gym.agents.bptt.network_agent import NetworkAgent
from stl_gym.agents.bptt.policy import TORCH, Policy
from stl_gym.agents.loading import resolve
from stl_gym.errors import StlGymError, import_extra
from stl_gym.files import PathLike, creating, require_new_file, write_file
from stl_gym.storage import to_json
from stl_gym.world.suite import Suite, SuiteLike

_OPSET = 18


def export(agent: Any, path: PathLike, specs: SuiteLike | None = None) -> dict[str, dict[str, int]]:
    """Write a model from ``observation`` and ``state`` to ``action`` and ``next_state``, each (batch, width).

    ``agent`` is a shipped name, a run folder or a loaded agent. The model's metadata hold, as JSON, the ``world``
    and the ``vectors`` of ``specs``, which are the agent's own by default. Returns the widths.
    """
    if Path(path).suffix.lower() != ".onnx":
        raise StlGymError(f"Cannot export to {str(path)!r}. The name must end in .onnx.")
    require_new_file(path)
    name, agent = resolve(agent)
    if isinstance(agent, ModuleAgent):
        raise StlGymError(f"The agent {name} runs your own module. Give agent.policy to torch.onnx.export.")
    if not isinstance(agent, NetworkAgent):
        raise StlGymError(f"The agent {name} cannot be exported. Only those that bptt trains can, such as stl2vec.")
    suite, architecture = Suite.load(agent.suite if specs is None else specs, agent.suite.world), agent.architecture
    suite.check_drivable()
    vectors = dict(zip(suite.texts, agent.encoding.encode(suite), strict=True))
    import_extra("onnxscript", "export")

    inputs = {"observation": agent.observation_size, "state": architecture.state_size}
    outputs = {"action": architecture.actions, "next_state": architecture.state_size}
    model = _convert(_Step(architecture, agent.weights, agent.scaling).eval(), inputs, outputs)
    for key, data in {"vectors": vectors, "world": suite.world.to_data()}.items():
        model.metadata_props.add(key=key, value=to_json(data))
    with creating(path) as partial:
        write_file(partial, model.SerializeToString())
    return {"inputs": inputs, "outputs": outputs}


class _Step(Policy):
    """The policy as `NetworkAgent` calls it: the state has a row for each observation, whichever member acts."""

    def forward(self, observation: torch.Tensor, state: Any = None) -> tuple[torch.Tensor, torch.Tensor]:
        architecture, split = self.architecture, self.architecture.features
        if architecture.members == 1:
            action, state = super().forward(observation, state[None])
            return action, state[0]
        # Each row becomes a member of its own, since a graph cannot group rows by their data.
        members = observation[:, split:].argmax(dim=1)
        weights = {name: matrix[members] for name, matrix in self.weights.items()}
        features = ((observation - self.scaling[0]) * self.scaling[1])[:, None, :split]
        action, state = architecture.step(weights, features, 0.0, state[:, None], TORCH)
        return action[:, 0], state[:, 0]


def _convert(step: _Step, inputs: dict[str, int], outputs: dict[str, int]) -> Any:
    # A batch of 1 would be taken as fixed.
    examples = tuple(step.scaling.new_zeros(2, width) for width in inputs.values())
    with _quiet():
        program = torch.onnx.export(
            step,
            examples,
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_shapes=[{0: "batch"} for _ in inputs],
            opset_version=_OPSET,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    for node in model.graph.node:
        del node.metadata_props[:]  # stack traces, with this machine's paths
    return model


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporter warns of its own affairs, such as that torchvision is not installed."""
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.setLevel(level)

"""The learning algorithms by name. To add one, add a line to `ALGORITHMS`."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any, NamedTuple

from stl_gym.agents.base import TrainedAgent, Trainer
from stl_gym.errors import import_extra, require_known


class Algorithm(NamedTuple):
    """An algorithm's classes, each as ``"module:Class"`` within `stl_gym.agents`, and imported only when it is used.

    Attributes:
        settings: its `Settings`, whose defaults are the algorithm's.
        trainer: its `Trainer`.
        agents: each `TrainedAgent` that it brings, by its ``kind``.
        extra: the optional module that the trainer and the agents need, and the extra that installs it.
    """

    settings: str
    trainer: str
    agents: Mapping[str, str]
    extra: tuple[str, str] | None = None


_BPTT_AGENTS = {"network": "bptt.network_agent:NetworkAgent", "module": "bptt.module_agent:ModuleAgent"}
_GENERALIST = "generalist.trainer:GeneralistTrainer", {"generalist": "generalist.agent:GeneralistAgent"}
_SB3 = "sb3.trainer:Sb3Trainer", {"sb3": "sb3.agent:Sb3Agent"}, ("sb3_contrib", "baselines")

ALGORITHMS = {
    "bptt": Algorithm("bptt.settings:BpttSettings", "bptt.trainer:BpttTrainer", _BPTT_AGENTS),
    "generalist": Algorithm("generalist.settings:GeneralistSettings", *_GENERALIST),
    "recurrent-ppo": Algorithm("sb3.settings:RecurrentPpoSettings", *_SB3),
    "ppo": Algorithm("sb3.settings:PpoSettings", *_SB3),
    "sac": Algorithm("sb3.settings:SacSettings", *_SB3),
}


def default_settings(algo: str) -> Any:
    """The `Settings` of the algorithm of this name."""
    require_known("algorithm", algo, ALGORITHMS)
    return _import(ALGORITHMS[algo].settings)()


def trainer_class(algo: str) -> type[Trainer]:
    """The `Trainer` of the algorithm of this name."""
    require_known("algorithm", algo, ALGORITHMS)
    return _import(ALGORITHMS[algo].trainer, ALGORITHMS[algo].extra)


def agent_class(kind: str) -> type[TrainedAgent]:
    """The class of a stored agent. A file names only the kind, so it never decides which code runs."""
    owners = {name: algorithm for algorithm in ALGORITHMS.values() for name in algorithm.agents}
    require_known("kind of agent", kind, owners)
    return _import(owners[kind].agents[kind], owners[kind].extra)


def _import(name: str, extra: tuple[str, str] | None = None) -> Any:
    if extra:
        import_extra(*extra)
    return resolve_name(f"stl_gym.agents.{name}")

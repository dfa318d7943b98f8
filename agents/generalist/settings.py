"""The settings of the generalist's training."""

from dataclasses import dataclass

from stl_gym.compiled.devices import Device
from stl_gym.settings import Settings


@dataclass(frozen=True)
class GeneralistSettings(Settings):
    updates: int = 26000
    batch: int = 250  # lessons an update
    stride: int = 5  # an update takes one step in this many of each
    attempts: int = 1024  # new tasks that the policy tries in a round
    round_length: int = 50  # updates between two rounds
    failures: float = 0.3  # the share of a batch that replays tasks which the policy failed
    variations: float = 0.0  # the share of a round's formulas that vary ones which the policy failed
    warm_start: str = ""  # a generalist for the same vehicle, by name or folder, whose weights training begins with

    width: int = 80
    layers: int = 3
    memory: bool = True  # a GRU; without it, the policy has only the present observation

    learning_rate: float = 0.005
    weight_decay: float = 0.02
    device: Device = "auto"

    validations: int = 20
    validation_starts: int = 2

    zero_allowed = frozenset({"failures", "variations", "weight_decay"})

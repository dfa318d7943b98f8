"""The settings of the generalist's training."""

from dataclasses import dataclass

from stl_gym.compiled.devices import Device
from stl_gym.settings import Settings
from stl_gym.validation import NonNegative, Share


@dataclass(frozen=True)
class GeneralistSettings(Settings):
    """The settings of ``algo="generalist"``. Each field is a keyword of `train`."""

    updates: int = 26000
    batch: int = 250  # demonstrations an update
    stride: int = 5  # an update takes one step in this many of each
    attempts: int = 1024  # new tasks that the policy tries in a round
    round_length: int = 50  # updates between two rounds
    failures: Share = 0.3  # the share of a batch that replays tasks which the policy failed
    variations: Share = 0.0  # the share of a round's formulas that vary ones which the policy failed
    warm_start: str = ""  # a generalist for the same vehicle, by name or folder, whose weights training begins with

    width: int = 80
    layers: int = 3
    memory: bool = True  # a GRU; without it, the policy has only the present observation

    learning_rate: float = 0.005
    weight_decay: NonNegative = 0.02
    device: Device = "auto"

    validations: int = 20
    validation_starts: int = 2

"""The settings of training by backpropagation through time."""

from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta

from stl_gym.compiled.devices import Device
from stl_gym.settings import Settings
from stl_gym.validation import NonNegative, Whole


@dataclass(frozen=True)
class BpttSettings(Settings):
    """The settings of ``algo="bptt"``. Each field is a keyword of `train`."""

    updates: int = 1000
    batch: Whole = 0  # specifications an update, the remainder joining an epoch's last batch; 0 takes all
    starts: Whole = 0  # rollouts a specification; 0 takes 1, or enough for 256 an update (64 among obstacles)
    shared_starts: bool = False  # give every specification of a batch the same starts, as the paper does

    layers: int = 2
    hidden: int = 32
    memory: bool = True  # an LSTM; without it, a tanh perceptron
    separate: bool = False  # one controller for each specification; it needs the one_hot encoding
    table: Whole = 0  # if above 0, learn a matrix that first maps the vector to this many numbers
    scale_inputs: bool = True  # without it, the network gets raw inputs and no clock, as in the paper
    position_scale: float = 4.5  # the map spans twice this once scaled
    vector_scale: float = 1.5

    optimizer: Literal["soap", "adam"] = "soap"
    learning_rate: float = 0.05
    warmup: NonNegative = 0.2  # the share of the updates over which the learning rate rises
    decay: bool = True  # let the learning rate fall linearly to 0
    retreat: bool = True  # if validation collapses, go back to the best weights and halve the learning rate
    momentum: Annotated[float, Meta(ge=0, lt=1, description="a number, 0 or more and below 1")] = 0.85  # β₁
    second_momentum: Annotated[float, Meta(gt=0, lt=1, description="a number above 0 and below 1")] = 0.97  # β₂
    refresh_every: int = 10  # updates between new eigenbases for SOAP
    beta_start: float = 2.0  # it rises geometrically; both ends are divided by `Suite.margin_scale`
    beta_end: float = 100.0
    emphasis: float = 10.0  # the most weight that a lagging specification gets; 1 weighs all alike
    guidance: NonNegative = 0.4  # the share of the updates that are also pulled towards plans, past bans or obstacles
    device: Device = "auto"

    validations: int = 10  # how often the agent is scored on validation starts, for the log and the checkpoint
    validation_starts: int = 2

"""What a monitor tells."""

from typing import Literal, NamedTuple

from stl_gym.errors import StlGymError
from stl_gym.logic.backends.instructions import CERTAIN
from stl_gym.logic.backends.robustness_kernels import SIGNED_ZERO
from stl_gym.logic.backends.timelines import as_robustness
from stl_gym.logic.formula import Formula

_SHOWN = {sign * value: as_robustness(sign * value) for value in (SIGNED_ZERO, CERTAIN) for sign in (1, -1)}


class Status(NamedTuple):
    """The final robustness lies from ``lower`` to ``upper``, however the trace goes on."""

    lower: float
    upper: float
    verdict: Literal["satisfied", "violated", "undecided"]

    def __bool__(self) -> bool:
        if self.verdict == "undecided":
            raise StlGymError("The verdict is undecided, so it is neither true nor false. Compare .verdict instead.")
        return self.verdict == "satisfied"


class Part(NamedTuple):
    """The live status of one subformula."""

    subformula: Formula
    depth: int  # in the formula's tree
    step: int  # at which it is judged: the latest inside a temporal operator, and otherwise 0
    status: Status

    def __bool__(self) -> bool:
        return bool(self.status)


class Violation(NamedTuple):
    """A place where a formula fails. With bounds in time, ``at`` and ``found`` are time stamps, and otherwise steps."""

    name: str  # of the formula
    at: float  # where the body of an outer G fails; for a duty that lasts, where it is broken
    found: float  # when the samples showed it
    robustness: float  # the formula's is at most this


Failure = tuple[float, float, float]  # a `Violation` without its name


def status_of(lower: float, upper: float) -> Status:
    """The status for two bounds, in which the sign of `SIGNED_ZERO` still tells the verdict."""
    verdict = "satisfied" if lower > 0 else "violated" if upper < 0 else "undecided"
    return tuple.__new__(Status, (_SHOWN.get(lower, lower), _SHOWN.get(upper, upper), verdict))  # quicker than Status()

"""Vehicles. The equations are one function, traced into arithmetic that every back end reads."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np

from stl_gym.errors import StlGymError, require_known
from stl_gym.logic.syntax.expression import Expression, Operation, Signal
from stl_gym.world.tracing import record, trace_function

HEADINGS = ("theta", "yaw")


@dataclass(frozen=True)
class Dynamics:
    """The next value of each state, as arithmetic over the states and the controls.

    ``angles`` names the states that observations give as sine and cosine. The map shows ``x`` and ``y``,
    and a heading: ``theta`` runs clockwise from +y, and ``yaw`` anticlockwise from +x.
    """

    states: tuple[str, ...]
    controls: tuple[str, ...]
    updates: tuple[Expression, ...]
    angles: tuple[str, ...] = ()
    # The name of a built-in one, which follows its world's dt. A changed copy has none.
    vehicle: str | None = field(default=None, init=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        for name in ("states", "controls", "updates", "angles"):
            object.__setattr__(self, name, tuple(getattr(self, name)))
        names = self.states + self.controls
        if len(set(names)) < len(names) or not self.controls or not {"x", "y"} <= set(self.states):
            raise StlGymError("Dynamics need the states x and y, at least one control, and no name twice.")
        if len(self.updates) != len(self.states):
            raise StlGymError(f"The dynamics return {len(self.updates)} values for {len(self.states)} states.")
        for angle in self.angles:
            require_known("state", angle, self.states)
        for part in (part for update in self.updates for part in update.walk()):
            if isinstance(part, Signal):
                require_known("state or control", part.name, names)
            elif isinstance(part, Operation) and part.name == "prev":
                raise StlGymError(f"Dynamics cannot look back, as {part} does. Keep that value in a state of its own.")

    @classmethod
    def trace(
        cls,
        step: Callable[..., Sequence[Any]],
        states: Sequence[str],
        controls: Sequence[str],
        angles: Sequence[str] = (),
    ) -> "Dynamics":
        """Record ``step(*states, *controls)``, which returns the next states.

        It may use ``+ - * / **``, ``abs``, and NumPy's ``sqrt sin cos tan minimum maximum clip power exp log tanh``,
        ``arctan2`` and ``hypot``.
        Comparisons, random numbers, and parameters in another order than the names are refused.
        """
        return cls(tuple(states), tuple(controls), trace_function(step, [*states, *controls]), tuple(angles))


# Each gives the rates of its states, per second.
def _unicycle(x: Any, y: Any, theta: Any, v: Any, omega: Any) -> tuple[Any, ...]:
    return v * np.sin(theta), v * np.cos(theta), omega


def _differential_drive(x: Any, y: Any, yaw: Any, v: Any, omega: Any) -> tuple[Any, ...]:
    return v * np.cos(yaw), v * np.sin(yaw), omega


def _single_integrator(x: Any, y: Any, vx: Any, vy: Any) -> tuple[Any, ...]:
    return vx, vy


def _double_integrator(x: Any, y: Any, vx: Any, vy: Any, ax: Any, ay: Any) -> tuple[Any, ...]:
    return vx, vy, ax, ay


def _bicycle(x: Any, y: Any, theta: Any, v: Any, a: Any, steer: Any) -> tuple[Any, ...]:
    """A car with a wheelbase of 1, seen at its rear axle."""
    return *_unicycle(x, y, theta, v, v * np.tan(steer)), a


VEHICLES: dict[str, tuple[Callable[..., Sequence[Any]], tuple[str, ...], tuple[str, ...]]] = {
    "unicycle": (_unicycle, ("x", "y", "theta"), ("v", "omega")),
    "differential_drive": (_differential_drive, ("x", "y", "yaw"), ("v", "omega")),
    "single_integrator": (_single_integrator, ("x", "y"), ("vx", "vy")),
    "double_integrator": (_double_integrator, ("x", "y", "vx", "vy"), ("ax", "ay")),
    "bicycle": (_bicycle, ("x", "y", "theta", "v"), ("a", "steer")),
}


@cache
def built_in(name: str, dt: float = 1.0) -> Dynamics:
    """One of `VEHICLES`, with Euler steps of ``dt`` seconds."""
    rates, states, controls = VEHICLES[name]

    def step(*values: Any) -> list[Any]:
        return [state + (rate if dt == 1 else dt * rate) for state, rate in zip(values, rates(*values), strict=False)]

    angles = tuple(state for state in states if state in HEADINGS)
    dynamics = Dynamics(states, controls, record(step, states + controls), angles)
    object.__setattr__(dynamics, "vehicle", name)
    return dynamics

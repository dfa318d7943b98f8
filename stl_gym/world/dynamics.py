"""Vehicles. The equations are one function, traced into arithmetic that every back end reads."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from stl_gym.errors import StlGymError, require_known
from stl_gym.logic.expression import Expression, Signal, as_expression


@dataclass(frozen=True)
class Dynamics:
    """The next value of each state, as arithmetic over the states and the controls.

    ``angles`` names the states that observations give as sine and cosine. The map shows ``x`` and ``y``,
    and a heading ``theta`` of 0 points along +y.
    """

    states: tuple[str, ...]
    controls: tuple[str, ...]
    updates: tuple[Expression, ...]
    angles: tuple[str, ...] = ()

    def __post_init__(self) -> None:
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

    @classmethod
    def trace(
        cls,
        step: Callable[..., Sequence[Any]],
        states: Sequence[str],
        controls: Sequence[str],
        angles: Sequence[str] = (),
    ) -> "Dynamics":
        """Record ``step(*states, *controls)``, which returns the next states.

        It may use ``+ - * /``, whole powers, ``abs``, and NumPy's ``sqrt sin cos tan minimum maximum``.
        """
        try:
            updates = list(step(*map(Signal, [*states, *controls])))
        except TypeError as error:
            raise StlGymError(
                f"The dynamics cannot be traced: {error}. They take one argument for each state and control, "
                "return the next states, and use NumPy's functions, with no comparisons and no `math`."
            ) from error
        return cls(tuple(states), tuple(controls), tuple(map(as_expression, updates)), tuple(angles))


def _unicycle(x: Any, y: Any, theta: Any, v: Any, omega: Any) -> tuple[Any, ...]:
    return x + v * np.sin(theta), y + v * np.cos(theta), theta + omega


def _single_integrator(x: Any, y: Any, vx: Any, vy: Any) -> tuple[Any, ...]:
    return x + vx, y + vy


def _double_integrator(x: Any, y: Any, vx: Any, vy: Any, ax: Any, ay: Any) -> tuple[Any, ...]:
    return x + vx, y + vy, vx + ax, vy + ay


def _bicycle(x: Any, y: Any, theta: Any, v: Any, a: Any, steer: Any) -> tuple[Any, ...]:
    """A car with a wheelbase of 1, seen at its rear axle."""
    return *_unicycle(x, y, theta, v, v * np.tan(steer)), v + a


VEHICLES = {
    "unicycle": Dynamics.trace(_unicycle, ["x", "y", "theta"], ["v", "omega"], angles=["theta"]),
    "single_integrator": Dynamics.trace(_single_integrator, ["x", "y"], ["vx", "vy"]),
    "double_integrator": Dynamics.trace(_double_integrator, ["x", "y", "vx", "vy"], ["ax", "ay"]),
    "bicycle": Dynamics.trace(_bicycle, ["x", "y", "theta", "v"], ["a", "steer"], angles=["theta"]),
}

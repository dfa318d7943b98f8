"""A vehicle: its equations, the bounds on its controls, its noise, and their simulation."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from stl_gym.arrays import as_numbers, broadcast
from stl_gym.errors import StlGymError
from stl_gym.frozen import read_only
from stl_gym.logic.backends.tape import ArithmeticTape, compile_expressions
from stl_gym.logic.syntax.expression import Expression, Signal, evaluate
from stl_gym.world import motion_kernels
from stl_gym.world.dynamics import HEADINGS, Dynamics

Range = tuple[float, float]
_NOISE_CUT = 5.0  # standard deviations


@dataclass(frozen=True)
class Vehicle:
    """An *action* is a control scaled to [-1, 1].

    Attributes:
        controls: the bounds of each control, in the dynamics' order.
        noise: the standard deviation of what each step of an episode adds to a state. `simulate` leaves it out.
    """

    dynamics: Dynamics
    controls: Mapping[str, Range]
    noise: Mapping[str, float]

    @property
    def position(self) -> list[int]:
        """The columns of ``x`` and ``y`` in a state."""
        return [self.dynamics.states.index(name) for name in "xy"]

    @property
    def heading(self) -> int | None:
        """The column of ``theta`` or ``yaw`` in a state, if the vehicle has one."""
        return next((self.dynamics.states.index(name) for name in HEADINGS if name in self.dynamics.states), None)

    def bearing(self, heading: Any) -> Any:
        """A heading in radians clockwise from +y. This is its own inverse."""
        return heading if "theta" in self.dynamics.states else math.pi / 2 - heading

    @cached_property
    def inputs(self) -> tuple[str, ...]:
        """The signals of `transition`: the states, then the actions under their controls' names."""
        return self.dynamics.states + self.dynamics.controls

    @cached_property
    def rest_action(self) -> np.ndarray:
        """The action whose controls are nearest to 0."""
        low, high = np.array(list(self.controls.values())).T
        return read_only((-(high + low) / np.where(high > low, high - low, 1)).clip(-1, 1))

    def to_controls(self, actions: ArrayLike) -> np.ndarray:
        """Actions ``(..., controls)`` in the world's own units."""
        low, high = np.array(list(self.controls.values())).T
        return np.clip((high + low) / 2 + (high - low) / 2 * np.asarray(actions, float), low, high)

    def check_state(self, state: ArrayLike) -> np.ndarray:
        """One state, or a batch ``(..., states)``, as an array. Raises if it is neither."""
        names, array = self.dynamics.states, as_numbers(state, "A state")
        if array.shape[-1:] != (len(names),) or not np.isfinite(array).all():
            raise StlGymError(f"A state is {len(names)} finite numbers ({', '.join(names)}), not {state!r}.")
        return array

    @cached_property
    def transition(self) -> tuple[Expression, ...]:
        """The next state, as arithmetic over `inputs`."""
        signals: dict[str, Expression] = {name: Signal(name) for name in self.dynamics.states}
        for name, (low, high) in self.controls.items():
            scaled = Signal(name) if high - low == 2 else (high - low) / 2 * Signal(name)
            signals[name] = scaled if high + low == 0 else scaled + (high + low) / 2
        updates = evaluate(self.dynamics.updates, signals)
        return tuple(value + 0 * Signal("x") if isinstance(value, float) else value for value in updates)

    @cached_property
    def noisy_transition(self) -> tuple[list[Expression], list[str]]:
        """The next state with noise, and its inputs: `inputs`, then the numbers of `draw_noise`."""
        draws = {name: Signal(f"noise in {name}") for name in self.noise}
        state = [
            value + _NOISE_CUT * self.noise[name] * draws[name] if name in draws else value
            for name, value in zip(self.dynamics.states, self.transition, strict=True)
        ]
        return state, [*self.inputs, *(draw.name for draw in draws.values())]

    def draw_noise(self, generator: np.random.Generator, *batch: int) -> np.ndarray:
        """One step's noise ``(*batch, noisy states)``, scaled like an action, and so cut off by the same clipping."""
        return generator.standard_normal((*batch, len(self.noise))) / _NOISE_CUT

    def unroll(
        self,
        start: Sequence[Any],
        act: Callable[[int, Sequence[Any]], Sequence[Any]],
        steps: int,
        functions: Mapping[str, Callable[..., Any]],
    ) -> list[Sequence[Any]]:
        """Simulate in another library's arithmetic, such as torch's or CasADi's.

        Args:
            start: a value for each state.
            act: from a step's number and its state to a value for each action.
            steps: how many to take.
            functions: that library's ``sin``, ``min`` and so on.

        Returns:
            The ``steps + 1`` states.
        """
        states = [start]
        for t in range(steps):
            inputs = dict(zip(self.inputs, [*states[-1], *act(t, states[-1])], strict=True))
            states.append(evaluate(self.transition, inputs, functions))
        return states

    def simulate(self, starts: ArrayLike, actions: ArrayLike) -> np.ndarray:
        """The states ``(..., steps + 1, states)`` that actions ``(..., steps, controls)`` lead through."""
        actions = as_numbers(actions, "Actions")
        states = np.empty(self._states_shape(actions))
        states[..., 0, :] = broadcast(self.check_state(starts), states[..., 0, :].shape, "The starts")
        code, outputs, rows = self.tape
        motion_kernels.simulate(code, outputs, _flat(actions), _flat(states), np.empty(rows * motion_kernels.LANES))
        return states

    def pull_back(self, states: np.ndarray, actions: np.ndarray, by_states: np.ndarray) -> np.ndarray:
        """Turn a gradient by the states of `simulate` into the gradient by its actions: the adjoint method."""
        states, actions, by_states = (as_numbers(array, "Arrays") for array in (states, actions, by_states))
        if not states.shape == by_states.shape == self._states_shape(actions):
            raise StlGymError(
                f"The states and their gradient must have shape {self._states_shape(actions)}, "
                f"not {states.shape} and {by_states.shape}."
            )
        by_actions, (code, outputs, rows) = np.empty(actions.shape), self.tape
        work = np.empty(3 * rows * motion_kernels.LANES)
        motion_kernels.pull_back(
            code, outputs, rows, _flat(actions), _flat(states), _flat(by_states), _flat(by_actions), work
        )
        return by_actions

    @cached_property
    def tape(self) -> ArithmeticTape:
        """`transition`, compiled."""
        return compile_expressions(self.transition, self.inputs)

    def _states_shape(self, actions: np.ndarray) -> tuple[int, ...]:
        if actions.ndim < 2 or actions.shape[-1] != len(self.controls):
            raise StlGymError(f"Actions must have shape (..., steps, {len(self.controls)}), not {actions.shape}.")
        return *actions.shape[:-2], actions.shape[-2] + 1, len(self.dynamics.states)


def _flat(array: np.ndarray) -> np.ndarray:
    return array.reshape(math.prod(array.shape[:-2]), *array.shape[-2:])

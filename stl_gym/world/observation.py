"""The layout of an observation: the state's features, the clock ``t/T``, then the specification's vector."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from stl_gym.logic.backends.tape import ArithmeticTape, compile_expressions
from stl_gym.logic.syntax.expression import FUNCTIONS, Expression, Signal, apply, evaluate
from stl_gym.world.vehicle import Vehicle


class ObservationLayout:
    """A feature is a state, or the sine or the cosine of one that is an angle.

    Attributes:
        sources: the state behind each feature.
        is_angle: for each feature, whether it is a sine or a cosine.
        clock: the clock's column, which is also the number of features.
        size: the number of columns before the vector.
    """

    def __init__(self, vehicle: Vehicle, horizon: int) -> None:
        self._vehicle, self._horizon, self._states = vehicle, horizon, vehicle.dynamics.states
        self.sources = tuple(name for name in self._states for _ in range(1 + (name in vehicle.dynamics.angles)))
        self.is_angle = tuple(name in vehicle.dynamics.angles for name in self.sources)
        self.clock, self.size = len(self.sources), len(self.sources) + 1
        self._features = self._features_of(list(map(Signal, self._states)))

    def features(self, state: Sequence[Any], functions: Any = FUNCTIONS) -> list[Any]:
        """Each feature, from a value for each state. With another library's ``functions``, in its types."""
        return evaluate(self._features, dict(zip(self._states, state, strict=True)), functions)

    def observe(self, states: np.ndarray, steps: Any) -> np.ndarray:
        """The float32 columns ``(..., size)`` before the vector, for states ``(..., states)`` at these steps."""
        shown = np.broadcast_arrays(*self.features(list(np.moveaxis(states, -1, 0))), steps / self._horizon)
        return np.stack(shown, axis=-1, dtype=np.float32)

    def states_from(self, observations: np.ndarray) -> np.ndarray:
        """The states ``(..., states)`` behind observations. Angles come back within [-π, π]."""
        columns = np.moveaxis(np.asarray(observations[..., : self.clock], float), -1, 0)
        firsts = map(self.sources.index, self._states)
        return np.stack(
            [np.arctan2(columns[k], columns[k + 1]) if self.is_angle[k] else columns[k] for k in firsts], -1
        )

    @cached_property
    def start_tape(self) -> ArithmeticTape:
        """From a state to itself, then its features."""
        return compile_expressions([*map(Signal, self._states), *self._features], self._states)

    @cached_property
    def step_tape(self) -> ArithmeticTape:
        """From the inputs of `Vehicle.noisy_transition` to the next state, then its features."""
        state, inputs = self._vehicle.noisy_transition
        return compile_expressions([*state, *self._features_of(state)], inputs)

    def _features_of(self, state: Sequence[Expression]) -> list[Expression]:
        shown = []
        for name, value in zip(self._states, state, strict=True):
            shown += [apply("sin", value), apply("cos", value)] if name in self._vehicle.dynamics.angles else [value]
        return shown

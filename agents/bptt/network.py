"""The controller's network, written once for NumPy arrays and torch tensors."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np


class Operations(NamedTuple):
    """The functions that `Architecture.step` needs from an array library."""

    tanh: Callable[[Any], Any]
    sigmoid: Callable[[Any], Any]
    join: Callable[[list[Any]], Any]  # along the last axis


NUMPY = Operations(np.tanh, lambda x: 0.5 + 0.5 * np.tanh(0.5 * x), lambda parts: np.concatenate(parts, axis=-1))


@dataclass(frozen=True)
class Architecture:
    """An LSTM over the observation, or with no ``memory`` a tanh perceptron, with tanh-bounded actions.

    Weights have a leading axis of ``members``: independent controllers, each with its own rows of a batch.
    A layer's matrix has the columns [input, own last output, bias], and the first layer's goes on with the
    specification's vector. An LSTM's rows are the input, forget and output gates, then the candidate.
    """

    features: int  # what an observation holds before the vector: the state's features and the clock
    vector: int
    actions: int
    layers: int = 2
    hidden: int = 32
    memory: bool = True  # whether it is recurrent
    table: int = 0  # if above 0, a learned matrix first maps the vector to this many numbers
    members: int = 1

    @property
    def shapes(self) -> dict[str, tuple[int, int, int]]:
        """Each matrix's ``(members, rows, columns)``, by its name."""
        rows, own = (4 * self.hidden, self.hidden) if self.memory else (self.hidden, 0)
        first = self.features + (self.table or self.vector)
        shapes = {f"layer{k}": (rows, (self.hidden if k else first) + own + 1) for k in range(self.layers)}
        shapes["head"] = self.actions, self.hidden + 1
        if self.table:
            shapes["table"] = self.vector, self.table
        return {name: (self.members, *shape) for name, shape in shapes.items()}

    @property
    def matrices(self) -> list[str]:
        """The names of the matrices that act at every step, in order."""
        return [f"layer{k}" for k in range(self.layers)] + ["head"]

    @property
    def state_size(self) -> int:
        """The width of the recurrent state: each layer's output and cell."""
        return 2 * self.layers * self.hidden if self.memory else 0

    @property
    def varying_columns(self) -> int:
        """How many of the first layer's columns come before the vector's."""
        return self.features + (self.hidden if self.memory else 0) + 1

    def initial_weights(self, generator: np.random.Generator) -> dict[str, np.ndarray]:
        """Random float32 matrices, with the names and sizes of `shapes`."""
        bound = 1 / np.sqrt(self.hidden)
        weights = {name: generator.uniform(-bound, bound, shape) for name, shape in self.shapes.items()}
        weights["head"] *= 0.1  # first rollouts then all go gently ahead, where gradients are tame
        if self.table:
            weights["table"] = generator.normal(size=self.shapes["table"])
        return {name: matrix.astype(np.float32) for name, matrix in weights.items()}

    def context(self, weights: Mapping[str, Any], vectors: Any) -> Any:
        """What vectors ``(members, batch, vector)`` add to the first layer's gates: ``(members, batch, rows)``.

        It is the same at every step, so it is computed once.
        """
        vectors = vectors @ weights["table"] if self.table else vectors
        return vectors @ weights["layer0"][..., self.varying_columns :].swapaxes(-1, -2)

    def step(
        self, weights: Mapping[str, Any], features: Any, context: Any, state: Any, operations: Operations
    ) -> tuple[Any, Any]:
        """One step of the network.

        Args:
            weights: the matrices of `shapes`.
            features: ``(members, batch, features)``, scaled.
            context: the result of `context`.
            state: ``(members, batch, state_size)``.
            operations: those of the arrays' library.

        Returns:
            The actions ``(members, batch, actions)`` and the next state.
        """
        (tanh, sigmoid, join), size = operations, self.hidden

        def affine(name: str, inputs: Any) -> Any:
            matrix, width = weights[name].swapaxes(-1, -2), inputs.shape[-1]
            return inputs @ matrix[..., :width, :] + matrix[..., width : width + 1, :]

        output, next_state = features, []
        for k in range(self.layers):
            own = state[..., 2 * k * size : (2 * k + 1) * size]  # empty unless it is recurrent
            gates = affine(f"layer{k}", join([output, own]))
            gates = gates + context if k == 0 else gates
            if not self.memory:
                output = tanh(gates)
                continue
            sigmoids, candidate = sigmoid(gates[..., : 3 * size]), tanh(gates[..., 3 * size :])
            cell = state[..., (2 * k + 1) * size : (2 * k + 2) * size]
            cell = sigmoids[..., size : 2 * size] * cell + sigmoids[..., :size] * candidate
            output = sigmoids[..., 2 * size :] * tanh(cell)
            next_state += [output, cell]
        return tanh(affine("head", output)), join(next_state) if next_state else state

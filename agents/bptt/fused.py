"""The built-in LSTM's gradient on the CPU, by the compiled closed loop.

Each thread takes a chunk of rollouts forwards, through the robustness and back while it is in the cache.
"""

import math
import threading

import numpy as np
import torch

from stl_gym.agents.bptt import lstm_kernels
from stl_gym.agents.bptt.learners import Guide
from stl_gym.agents.bptt.network import Architecture
from stl_gym.agents.bptt.policy import Policy
from stl_gym.compiled.matrix_kernels import VECTOR
from stl_gym.compiled.threads import split
from stl_gym.world.suite import Suite

_MOST_LANES = 96
_NANOSECONDS_A_WEIGHT = 0.1  # for one step of one rollout


def _round_up(number: int, unit: int) -> int:
    return -(-number // unit) * unit


def _aligned_zeros(*shape: int) -> np.ndarray:
    """A float32 array that starts on a cache line, so that no SIMD access straddles two."""
    spare = np.zeros(math.prod(shape) + 16, np.float32)
    start = -spare.ctypes.data // 4 % 16
    return spare[start : start + math.prod(shape)].reshape(shape)


def _lanes_last(array: np.ndarray) -> np.ndarray:
    """``(..., lanes, horizon, rows)`` as the kernels' ``(..., horizon, rows, lanes)``."""
    return np.ascontiguousarray(np.moveaxis(array, -3, -1))


def _layout(architecture: Architecture) -> tuple[np.ndarray, int, int]:
    """The kernels' table of matrices, the number of padded weights, and the rows of one step's record."""
    shapes = [list(architecture.shapes[name][1:]) for name in architecture.matrices]
    shapes[0][1] = architecture.varying_columns
    table, weights, record = [], 0, 0
    for rows, columns in shapes:
        table.append((rows, columns, _round_up(columns, VECTOR), weights, record))
        weights += rows * _round_up(columns, VECTOR)
        record += columns + rows + architecture.hidden
    return np.array(table, np.int64), weights, record - architecture.hidden


class _Chunks:
    """A batch cut into equal chunks, the last filled up. Results depend on the cut alone, not on the threads."""

    def __init__(self, members: int, rollouts: int) -> None:
        self.members, self.batch = members, rollouts // members
        self.each = _round_up(self.batch, _MOST_LANES) // _MOST_LANES
        if self.batch > 4 * VECTOR:
            self.each += self.each * members % 2  # an even number keeps two cores equally busy
        self.lanes = _round_up(self.batch, VECTOR * self.each) // self.each
        self.count = members * self.each

    def cut(self, array: np.ndarray, filler: float | None = None) -> np.ndarray:
        """``(rollouts, ...)`` as ``(chunks, lanes, ...)``. By default each member's last rollout fills up."""
        by_member = array.reshape(self.members, self.batch, *array.shape[1:])
        padded = np.empty((self.members, self.each * self.lanes, *array.shape[1:]), array.dtype)
        padded[:, : self.batch] = by_member
        padded[:, self.batch :] = by_member[:, -1:] if filler is None else filler
        return padded.reshape(self.count, self.lanes, *array.shape[1:])

    def join(self, array: np.ndarray) -> np.ndarray:
        """``(chunks, lanes, ...)`` as ``(members, batch, ...)``."""
        return array.reshape(self.members, -1, *array.shape[2:])[:, : self.batch]


class FusedLearner:
    """A `Learner` for a recurrent `Policy` on the CPU. ``vectors`` ``(formulas, size)`` are the suite's."""

    def __init__(self, policy: Policy, suite: Suite, vectors: np.ndarray) -> None:
        self.policy, self.suite, self.vectors = policy, suite, torch.tensor(vectors)
        self.tape = suite.world.observation.step_tape
        self.layout, weight_count, self.record_rows = _layout(policy.architecture)
        self.weights = _aligned_zeros(policy.architecture.members, weight_count)
        self.scaling = np.array(policy.scaling.numpy()[:, : policy.architecture.features], np.float64)
        self.matrices = [policy.weights[name] for name in policy.architecture.matrices]
        self.local = threading.local()

    def backpropagate(
        self,
        index: np.ndarray,
        starts: np.ndarray,
        noise: np.ndarray,
        beta: float,
        weights: torch.Tensor,
        guide: Guide | None = None,
    ) -> torch.Tensor:
        """As `TorchLearner.backpropagate`."""
        chunks, context = _Chunks(len(self.weights), len(index)), self.policy.context(self.vectors[index])
        for view, matrix in zip(self._views(self.weights), self.matrices, strict=True):
            view[...] = matrix.detach().numpy()[..., : view.shape[2]]
        contexts = chunks.cut(context.detach().numpy().reshape(len(index), -1))
        index, starts, by_scores = chunks.cut(index), chunks.cut(starts), chunks.cut(-weights.numpy(), filler=0)
        first_features = np.stack(self.suite.world.observation.features(list(starts.transpose(2, 0, 1))), axis=1)
        scores, by_context = np.empty(index.shape), np.empty_like(contexts)
        by_weights = _aligned_zeros(chunks.count, self.weights.shape[1])
        tape, layout, lanes, horizon = self.tape, self.layout, chunks.lanes, self.suite.world.horizon
        noise, scorer, controls = _lanes_last(chunks.cut(noise)), self.suite.scorer, len(self.suite.world.controls)

        def work(start: int, stop: int) -> None:
            history, states = self._history(lanes), np.empty((lanes, horizon + 1, starts.shape[2]))
            for chunk in range(start, stop):
                network = layout, self.scaling, self.weights[chunk // chunks.each]
                states[:, 0] = starts[chunk]
                values = np.zeros((2 * tape.rows + len(tape.outputs)) * lanes)
                inputs = contexts[chunk].T.copy(), first_features[chunk], noise[chunk]
                lstm_kernels.forward(tape.code, tape.outputs, *network, *inputs, states, history, values)
                actions = history[:, -controls:].transpose(2, 0, 1)
                traces, pull_back = scorer.traces(states, actions)
                scores[chunk] = scorer.robustness(traces, index[chunk])
                by_states, by_actions = pull_back(scorer.gradient(traces, index[chunk], beta, by_scores[chunk])[1])
                by_actions = np.zeros((horizon, controls, lanes)) if by_actions is None else _lanes_last(by_actions)
                if guide:
                    by_states += by_scores[chunk][:, None, None] * guide(index[chunk], states)
                by_rows = _aligned_zeros(layout[0, 0], lanes)
                scratch = _aligned_zeros(self.record_rows + layout[:, 2].max(), lanes)
                gradients = by_states, by_actions, by_weights[chunk], by_rows
                lstm_kernels.backward(*tape, *network, noise[chunk], states, history, *gradients, values, scratch)
                by_context[chunk] = by_rows.T

        split(work, chunks.count, _NANOSECONDS_A_WEIGHT * self.weights.shape[1] * index.size * horizon)
        context.backward(torch.from_numpy(chunks.join(by_context)))
        by_member = by_weights.reshape(chunks.members, chunks.each, -1).sum(axis=1)
        for matrix, gradient in zip(self.matrices, self._views(by_member), strict=True):
            if matrix.grad is None:
                matrix.grad = torch.from_numpy(np.ascontiguousarray(gradient))
            else:
                matrix.grad.numpy()[..., : gradient.shape[2]] += gradient
        return torch.from_numpy(chunks.join(scores).ravel())

    def _views(self, flat: np.ndarray) -> list[np.ndarray]:
        """Each matrix among padded weights of shape ``(members, weights)``."""
        return [
            flat[:, start : start + rows * width].reshape(-1, rows, width)[..., :columns]
            for rows, columns, width, start, _ in self.layout.tolist()
        ]

    def _history(self, lanes: int) -> np.ndarray:
        # Kept between calls: fresh memory of this size costs more in page faults than the work done in it.
        kept = vars(self.local).setdefault("histories", {})
        if lanes not in kept:
            kept[lanes] = _aligned_zeros(self.suite.world.horizon, self.record_rows, lanes)
        return kept[lanes]

"""The part of a trained STL2vec that gives a vector to any formula, with NumPy alone and without planning."""

from dataclasses import dataclass, field
from functools import cache, cached_property

import numpy as np

from stl_gym.embeddings.stl2vec.contexts import closest_groups, context_counts, softmax, squared_gaps
from stl_gym.embeddings.stl2vec.skipgram import fit_vectors
from stl_gym.errors import StlGymError
from stl_gym.logic.engine import generated_traces
from stl_gym.world.suite import Suite

_FORMULAS_AT_ONCE = 2048
_MOST_REMEMBERED = 200_000


def row_hashes(vectors: np.ndarray) -> list[int]:
    """A 64-bit hash of each row's float32 bits, the same in every process."""
    return (vectors.astype(np.float32, copy=False).view(np.uint32) @ _multipliers(vectors.shape[1])).tolist()


@cache
def _multipliers(size: int) -> np.ndarray:
    return np.random.default_rng(0).integers(2**64, size=size, dtype=np.uint64)


@dataclass(frozen=True, eq=False)
class Contexts:
    """The context rule, as a function of a formula's robustness on the planned trajectories."""

    suite: Suite  # the specifications that can be contexts
    probes: np.ndarray  # (trajectories, horizon + 1, states)
    temperature: float  # of the graded rule, relative to the mean squared gap
    closest: int  # the paper's P, or 0 for the graded rule
    actions: np.ndarray | None = None  # the probes', (trajectories, horizon, controls); older files have none

    def score(self, suite: Suite) -> np.ndarray:
        """The robustness ``(trajectories, len(suite))`` of the formulas on the probes."""
        if suite.derived.controls and self.actions is None:
            raise StlGymError(
                "This encoding stores no controls, so it has no vector for a formula that names one. "
                "Make one with `stl-gym embed --specs FILE`."
            )
        return suite.judge(self.probes, actions=self.actions).robustness

    @cached_property
    def _scores(self) -> np.ndarray:
        return self.score(self.suite)

    @cached_property
    def _usual_gap(self) -> float:
        return float(squared_gaps(self._scores, self._scores).mean()) or 1.0

    @generated_traces("the embedding's")
    def of(self, suite: Suite) -> np.ndarray:
        """Probabilities of shape ``(len(suite), contexts)``."""
        rows = []
        for first in range(0, len(suite), _FORMULAS_AT_ONCE):
            whole = len(suite) <= _FORMULAS_AT_ONCE
            part = suite if whole else suite.subset(range(first, min(first + _FORMULAS_AT_ONCE, len(suite))))
            scores = self.score(part)
            rows.append(self._by_paper(scores) if self.closest else self._graded(scores))
        return np.concatenate(rows)

    def _graded(self, scores: np.ndarray) -> np.ndarray:
        return softmax(-squared_gaps(scores, self._scores) / (self.temperature * self._usual_gap))

    def _by_paper(self, scores: np.ndarray) -> np.ndarray:
        # The probe on which a formula scores best stands in for a plan of its own.
        groups = (closest_groups(self._scores[column.argmax()], column.max(), self.closest) for column in scores.T)
        counts = np.array([context_counts(group, len(self.suite)) for group in groups])
        return counts / counts.sum(axis=1, keepdims=True)


@dataclass(frozen=True, eq=False)
class Placement:
    """Called with a suite, it gives vectors ``(len(suite), size)``, by `fit_vectors` on the formulas' contexts."""

    contexts: Contexts
    outputs: np.ndarray  # the skip-gram's output matrix, (size, contexts)
    mean: np.ndarray  # the skip-gram's vectors are published as (vector - mean) @ transform
    transform: np.ndarray
    placed: set[int] = field(default_factory=set, init=False, repr=False)  # hashes, by which agents know its vectors

    def __call__(self, suite: Suite) -> np.ndarray:
        vectors = (fit_vectors(self.contexts.of(suite), self.outputs) - self.mean) @ self.transform
        if len(self.placed) > _MOST_REMEMBERED:
            self.placed.clear()
        self.placed.update(row_hashes(vectors))
        return vectors

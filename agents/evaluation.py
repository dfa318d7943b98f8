"""One protocol for scoring every agent: exact robustness through the public environment, from fixed starts.

The suite is the benchmark, not a sample, so the confidence intervals are those of stratified sampling: only the
variance within each specification counts. One start can't show that variance. The strata are then collapsed into one,
which errs on the wide side.
"""

import hashlib
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import ndtri, stdtrit

from stl_gym.agents.driving import Driver
from stl_gym.agents.loading import resolve
from stl_gym.files import PathLike
from stl_gym.logic.engine import NotFiniteError
from stl_gym.logic.rules import Rules
from stl_gym.progress import Progress, silent
from stl_gym.seeds import stream
from stl_gym.storage import save_arrays, save_description, save_table, to_json
from stl_gym.world.suite import Suite, SuiteLike
from stl_gym.world.trajectory import Trajectories
from stl_gym.world.world import WorldLike

_LEVEL = 0.975  # the upper quantile of a 95% interval
_Z = float(ndtri(_LEVEL))


@dataclass(frozen=True, eq=False)
class Evaluation(Trajectories):
    """An agent's scored episodes, with arrays of shape ``(formulas, starts, ...)``."""

    agent: str
    seed: int
    fingerprint: str  # of the task (world, formulas, starts, rules), then of the vectors shown

    def intervals(self) -> dict[str, list[float]]:
        """95% confidence intervals for the scores on this suite, over its starts and its noise."""
        ends = {"mean_robustness": mean_interval(self.robustness), "satisfied": share_interval(self.satisfied)}
        return {name: np.round(pair, 12).tolist() for name, pair in ends.items()}

    def summary(self) -> dict[str, Any]:
        """The scores, their intervals and what identifies the task, as plain data."""
        return {
            "agent": self.agent,
            **super().summary(),
            "intervals": self.intervals(),
            "episodes": self.robustness.size,
            "starts": self.robustness.shape[1],
            "seed": self.seed,
            "fingerprint": self.fingerprint,
        }

    def save(self, folder: PathLike) -> None:
        """Write the summary, each episode's score, and each episode's states and controls."""
        suite, path = self.suite, Path(folder)
        rows = (
            (index, start, suite.texts[index], suite.families[index], score, int(self.satisfied[index, start]))
            for (index, start), score in np.ndenumerate(self.robustness)
        )
        save_table(path / "episodes.csv", ["index", "start", "spec", "family", "robustness", "satisfied"], rows)
        arrays = {"states": self.states, "controls": suite.world.to_controls(self.actions)}
        save_arrays(path / "episodes.safetensors", "episodes", arrays, {"suite": suite.to_data()})
        save_description(path / "evaluation.json", "evaluation", self.summary())


def evaluate(
    agent: Any,
    specs: SuiteLike | None = None,
    world: WorldLike | None = None,
    *,
    starts: int = 30,
    seed: int = 0,
    rules: str | None = None,
    progress: Progress = silent,
) -> Evaluation:
    """Score an agent by exact robustness.

    Args:
        agent: a shipped name, a run folder, ``"module:attribute"``, an instance, a class or a factory.
        specs: the formulas; by default the agent's own.
        world: by default that of ``specs``, or the agent's own.
        starts: episodes for each formula.
        seed: of the starts and the noise.
        rules: a stored run keeps those that it was trained under; given ``specs`` have those of `Suite.load`.
        progress: called with a stage, the work done and its total.

    Returns:
        Every episode with its score.
    """
    return evaluate_driver(Driver(*resolve(agent, seed), specs, world, rules), starts, seed, progress)


def evaluate_driver(driver: Driver, starts: int, seed: int, progress: Progress) -> Evaluation:
    """`evaluate` for an agent whose suite and vectors are settled."""
    suite = driver.suite
    origins = suite.draw_starts(stream(seed, "evaluation"), starts)
    identity = fingerprint(suite, origins, driver.vectors)
    episodes = driver.drive(origins, progress, stream(seed, "noise", 1))
    return Evaluation(**vars(episodes), agent=driver.name, seed=seed, fingerprint=identity)


def fingerprint(suite: Suite, starts: np.ndarray, vectors: np.ndarray) -> str:
    """A hash of the task with its ``starts`` ``(formulas, starts, states)``, a dash, and a hash of the vectors.

    Results are comparable when the part before the dash is equal.
    """
    world, zigzag = suite.world, np.arange(suite.world.horizon * len(suite.world.controls)) % 7 / 7 - 0.4
    actions = zigzag.reshape(world.horizon, -1)
    probe = world.simulate(starts[0, 0], actions)
    try:  # how one fixed drive is rewarded pins the dynamics and the logic, to a precision that machines share
        rewards = suite.scorer.robustness(probe, actions=actions).round(5) + 0.0
    except NotFiniteError:
        rewards = None
    rules = [] if suite.rules is Rules.CLASSIC else [suite.rules]  # the published fingerprints name none
    task = to_json([world.to_data(), suite.texts, rewards, *rules]).encode()
    task += np.ascontiguousarray(starts, "<f8").tobytes()
    return f"{hashlib.sha256(task).hexdigest()[:12]}-{hashlib.sha256(vectors.astype('<f4').tobytes()).hexdigest()[:8]}"


def mean_interval(scores: np.ndarray) -> tuple[float, float]:
    """The ends of a 95% interval for the mean of ``scores`` ``(specifications, starts)``.

    It is Welch's t interval, extended on the side of the longer tail by Johnson's correction for skew.
    """
    if scores.size == 1:
        return -math.inf, math.inf
    variance, skew, freedom = _moments(scores)
    reach, shift = stdtrit(freedom, _LEVEL) * math.sqrt(variance), skew * (2 * _Z**2 + 1) / 6
    return scores.mean() - reach + min(shift, 0), scores.mean() + reach + max(shift, 0)


def share_interval(successes: np.ndarray) -> tuple[float, float]:
    """The ends of a 95% interval for the share of true ``successes`` ``(specifications, starts)``.

    It is Agresti and Coull's, with the strata's variance and skew. It keeps a width at 0% and at 100%.
    """
    share, count = successes.mean(), successes.size
    variance, skew, _ = _moments(successes.astype(float))
    if variance:
        centre, reach = share + skew * _Z**2 / 2, _Z * math.sqrt(variance + (_Z / count) ** 2 / 2)
    else:  # no specification had both outcomes, which a few of either kind could have had
        centre, reach = share, _Z**2 / count
    return max(min(centre - reach, share), 0.0), min(max(centre + reach, share), 1.0)


def _moments(scores: np.ndarray) -> tuple[float, float, float]:
    """Of the mean: its variance, its third cumulant over that, and Satterthwaite's degrees of freedom."""
    strata = scores if scores.shape[1] > 1 else scores.T
    deviations, starts = strata - strata.mean(axis=1, keepdims=True), strata.shape[1]
    squares = (deviations**2).sum(axis=1)
    if not (total := squares.sum()):
        return 0.0, 0.0, 1.0
    variance = total * starts / (starts - 1) / scores.size**2
    skew = (deviations**3).sum() / total * starts / (starts - 2) / scores.size if starts > 2 else 0.0
    return variance, skew, (starts - 1) / ((squares / total) ** 2).sum()

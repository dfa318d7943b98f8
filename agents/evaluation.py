"""One protocol for scoring every agent: exact robustness through the public environment, from fixed starts."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from stl_gym.agents.driving import Driver
from stl_gym.agents.intervals import mean_interval, share_interval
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


@dataclass(frozen=True, eq=False)
class Evaluation(Trajectories):
    agent: str
    seed: int
    fingerprint: str  # of the task (world, formulas, starts, rules), then of the vectors shown

    def intervals(self) -> dict[str, list[float]]:
        """95% confidence intervals for the scores on this suite, over its starts and its noise."""
        ends = {"mean_robustness": mean_interval(self.robustness), "satisfied": share_interval(self.satisfied)}
        return {name: np.round(pair, 12).tolist() for name, pair in ends.items()}

    def summary(self) -> dict[str, Any]:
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
    """Score an agent on ``starts`` episodes a specification; by default on its own suite and world.

    ``agent`` is a shipped name, a run folder, ``"module:attribute"``, an instance, a class or a factory.
    A stored run keeps the rules that it was trained under; given ``specs`` have those of `Suite.load`.
    """
    return evaluate_driver(Driver(*resolve(agent, seed), specs, world, rules), starts, seed, progress)


def evaluate_driver(driver: Driver, starts: int, seed: int, progress: Progress) -> Evaluation:
    suite = driver.suite
    origins = suite.draw_starts(stream(seed, "evaluation"), starts)
    identity = fingerprint(suite, origins, driver.vectors)
    episodes = driver.drive(origins, progress, stream(seed, "noise", 1))
    return Evaluation(**vars(episodes), agent=driver.name, seed=seed, fingerprint=identity)


def fingerprint(suite: Suite, starts: np.ndarray, vectors: np.ndarray) -> str:
    """Results are comparable when the part before the dash is equal."""
    world, zigzag = suite.world, np.arange(suite.world.horizon * len(suite.world.controls)) % 7 / 7 - 0.4
    probe = world.simulate(starts[0, 0], zigzag.reshape(world.horizon, -1))
    try:  # how one fixed drive is rewarded pins the dynamics and the logic, to a precision that machines share
        rewards = suite.scorer.robustness(probe).round(5) + 0.0
    except NotFiniteError:
        rewards = None
    rules = [] if suite.rules is Rules.CLASSIC else [suite.rules]  # the published fingerprints name none
    task = to_json([world.to_data(), suite.texts, rewards, *rules]).encode()
    task += np.ascontiguousarray(starts, "<f8").tobytes()
    return f"{hashlib.sha256(task).hexdigest()[:12]}-{hashlib.sha256(vectors.astype('<f4').tobytes()).hexdigest()[:8]}"

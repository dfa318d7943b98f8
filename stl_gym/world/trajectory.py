"""What a planner or an agent did about some formulas, with the exact scores."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from stl_gym.logic.engine import one_verdict
from stl_gym.logic.formula import Formula
from stl_gym.logic.rules import Rules
from stl_gym.world.diagnosis import Failure, find_failure
from stl_gym.world.suite import Suite
from stl_gym.world.world import World


@dataclass(frozen=True, eq=False)
class Trajectory:
    """One episode or one plan."""

    formula: Formula
    world: World
    states: np.ndarray  # (horizon + 1, states)
    actions: np.ndarray  # (horizon, controls), in [-1, 1]
    robustness: float
    satisfied: bool
    rules: Rules = Rules.STRICT  # those that judged it
    is_plan: bool = False
    impossible: str | None = None  # why no plan exists, if that is proved

    def __bool__(self) -> bool:
        return self.satisfied

    @cached_property
    def failure(self) -> Failure | None:
        """What fails, at which step and where; None if the formula is satisfied."""
        found = (
            None if self.satisfied else find_failure(self.formula, self.world, self.states, self.rules, self.actions)
        )
        return found and found._replace(impossible=self.impossible or found.impossible, is_plan=self.is_plan)

    @property
    def controls(self) -> np.ndarray:
        return self.world.to_controls(self.actions)


@dataclass(frozen=True, eq=False)
class Trajectories:
    """The same number of trajectories, from different starts, for each formula of a suite."""

    suite: Suite
    states: np.ndarray  # (formulas, starts, horizon + 1, states)
    actions: np.ndarray  # (formulas, starts, horizon, controls), in [-1, 1]
    robustness: np.ndarray  # (formulas, starts)
    satisfied: np.ndarray  # (formulas, starts)

    @staticmethod
    def score(suite: Suite, states: np.ndarray, actions: np.ndarray) -> "Trajectories":
        return Trajectories(
            suite, states, actions, *suite.scorer.judge(states, np.arange(len(suite))[:, None], actions)
        )

    @staticmethod
    def score_one(suite: Suite, states: ArrayLike, actions: ArrayLike) -> "Trajectory":
        """One episode, on a suite of one formula."""
        return Trajectories.score(suite, np.array([[states]]), np.array([[actions]])).of(0)[0]

    def __bool__(self) -> bool:
        return one_verdict(self.satisfied)

    @property
    def rules(self) -> Rules:
        return self.suite.rules

    @property
    def mean_robustness(self) -> float:
        return float(self.robustness.mean())

    @property
    def share_satisfied(self) -> float:
        return float(self.satisfied.mean())

    def summary(self) -> dict[str, Any]:
        """The scores in all, for the worst specifications, and by family."""

        def scores(rows: Any) -> dict[str, float]:
            return {
                "mean_robustness": float(self.robustness[rows].mean()),
                "satisfied": float(self.satisfied[rows].mean()),
            }

        families: dict[str, list[int]] = {}
        for index, family in enumerate(self.suite.families):
            families.setdefault(family, []).append(index)
        ranking = np.argsort(self.robustness.mean(axis=1), kind="stable")
        worst = [{"spec": self.suite.texts[index], **scores(index)} for index in ranking[:5]]
        return {
            "suite": self.suite.name,
            "rules": self.rules.value,
            **scores(slice(None)),
            "worst_spec": worst[0],
            "worst_specs": worst,
            "by_family": {family: {**scores(rows), "specs": len(rows)} for family, rows in families.items()},
        }

    def of(self, index: int) -> list[Trajectory]:
        """The trajectories for the formula at this position."""
        rows = zip(self.states[index], self.actions[index], self.robustness[index], self.satisfied[index], strict=True)
        formula, world = self.suite[index], self.suite.world
        return [Trajectory(formula, world, *row[:2], float(row[2]), bool(row[3]), self.suite.rules) for row in rows]

    def __iter__(self) -> Iterator[Trajectory]:
        return (trajectory for index in range(len(self.suite)) for trajectory in self.of(index))

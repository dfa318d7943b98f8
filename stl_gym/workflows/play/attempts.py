"""Driving a formula, or a command in English, for the interactive window."""

import re
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from stl_gym.errors import StlGymError
from stl_gym.logic.formula import Formula
from stl_gym.logic.syntax.parser import ParseError, parse
from stl_gym.workflows.running import run
from stl_gym.world.trajectory import Trajectory
from stl_gym.world.world import World

_FORMULA_SIGNS = re.compile(r"[][&|<>=¬∧∨→◇□]|![\w(]|^[\s(]*[FGX]\b")


class Task(NamedTuple):
    """What the user asked for."""

    text: str  # a formula, or English
    meaning: Formula | None = None  # the reading that the user chose, where the translator was in doubt


class Attempt(NamedTuple):
    """The whole trajectory that the agent named ``agent`` drove for a task."""

    task: Task
    agent: str
    trajectory: Trajectory
    reading: str  # how English was understood; empty for a formula


class AmbiguousCommandError(StlGymError):
    """Nothing was driven, because the command may mean any of ``readings``, which are keyed by their wording."""

    def __init__(self, doubt: str, readings: dict[str, Task]) -> None:
        super().__init__(f"{doubt} Nothing was driven.")
        self.readings = readings


@dataclass(frozen=True)
class Pilot:
    """Drives as `run` does: with the given agent, or else with the first shipped one or planner that succeeds."""

    world: World
    agent: Any
    seed: int
    rules: str | None = None

    def attempt(self, task: Task, start: np.ndarray) -> Attempt:
        """Drive ``task`` from the ``(states,)`` state ``start``. Text that is no formula is read as English."""
        try:
            formula, reading = parse(task.text), ""
        except ParseError:
            if _FORMULA_SIGNS.search(task.text):
                raise
            said = self._say(task, start)
            formula, reading = said.formula, said.driven.english
            if self.agent is None:
                return Attempt(task, said.agent, said.trajectory, reading)
        drives = run(formula, self.agent, self.world, start=start, seed=self.seed, rules=self.rules)
        ((name, (trajectory,)),) = drives.items()
        return Attempt(task, name, trajectory, reading)

    def _say(self, task: Task, start: np.ndarray) -> Any:
        from stl_gym.workflows.saying import say  # imports torch, which formulas do not need

        def choose(translation: Any) -> Formula:
            if task.meaning is None:
                readings = {each.english: Task(task.text, each.formula) for each in translation.readings}
                raise AmbiguousCommandError(translation.doubt, readings)
            return task.meaning

        # `say` would write a choice into the user's corrections, which a click in a game should not.
        unsaved: dict[str, Any] = {} if task.meaning is None else {"corrections": None}
        try:
            return say(task.text, self.world, choose=choose, start=start, seed=self.seed, rules=self.rules, **unsaved)
        except AmbiguousCommandError:
            raise
        except StlGymError as error:
            raise StlGymError(f"As English, since it is no formula: {error}") from None

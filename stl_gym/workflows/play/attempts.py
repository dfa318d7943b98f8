"""What an agent makes of a formula or of a command in English."""

import re
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from stl_gym.errors import StlGymError, import_extra
from stl_gym.logic.formula import Formula
from stl_gym.logic.syntax.parser import ParseError, parse
from stl_gym.workflows.running import run
from stl_gym.world.trajectory import Trajectory
from stl_gym.world.world import World

_FORMULA_SIGNS = re.compile(r"[][&|<>=¬∧∨→◇□]|![\w(]|^[\s(]*[FGX]\b")


class Task(NamedTuple):
    text: str  # a formula, or English
    meaning: Formula | None = None  # the reading that the user chose, where the translator was in doubt


class Attempt(NamedTuple):
    task: Task
    agent: str
    trajectory: Trajectory
    reading: str  # how English was understood; empty for a formula


class UnsureError(StlGymError):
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
        try:
            formula, reading = parse(task.text), ""
        except ParseError:
            if _FORMULA_SIGNS.search(task.text):
                raise
            said = self._say(task, start)
            formula, reading = said.formula, said.driven.english
            if self.agent is None:
                return Attempt(task, said.agent, said.trajectory, reading)
        ((name, (trajectory,)),) = run(
            formula, self.agent, self.world, start=start, seed=self.seed, rules=self.rules
        ).items()
        return Attempt(task, name, trajectory, reading)

    def _say(self, task: Task, start: np.ndarray) -> Any:
        def choose(translation: Any) -> Formula:
            if task.meaning is None:
                readings = {each.english: Task(task.text, each.formula) for each in translation.readings}
                raise UnsureError(translation.doubt, readings)
            return task.meaning

        # `say` would write a choice into the user's corrections, which a click in a game should not.
        unsaved = {} if task.meaning is None else {"corrections": None}
        try:
            say = import_extra("stl_gym.workflows.saying", "language").say
            return say(task.text, self.world, choose=choose, start=start, seed=self.seed, rules=self.rules, **unsaved)
        except UnsureError:
            raise
        except StlGymError as error:
            raise StlGymError(f"As English, since it is no formula: {error}") from None

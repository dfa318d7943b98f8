"""From English to a formula, and on to motion."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from stl_gym.errors import StlGymError
from stl_gym.files import PathLike, exists
from stl_gym.language.corrections import DEFAULT_FILE, Corrections
from stl_gym.language.patterns.clauses import Command, all_of
from stl_gym.language.patterns.horizon import fitted
from stl_gym.language.patterns.recognition import recognise
from stl_gym.language.translator import Reading, Translation, Translator
from stl_gym.logic import formula as f
from stl_gym.logic.analysis.structure import check_names, conjuncts
from stl_gym.logic.syntax.parser import parse
from stl_gym.progress import Progress, silent
from stl_gym.workflows.running import run
from stl_gym.world.trajectory import Trajectory
from stl_gym.world.world import World, WorldLike

Chooser = Callable[[Translation], str | f.Formula]
_CLOCK_TIME = re.compile(r"\b(seconds|secs?|minutes?)\b|(\d|\bone) ?(s|second|min)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Said:
    """A command that was driven, by the agent named ``agent``. It is true if it was obeyed."""

    asked: Reading  # what the text was taken to mean
    driven: Reading  # the same, fitted to the horizon
    agent: str
    trajectory: Trajectory

    @property
    def formula(self) -> f.Formula:
        """The formula that was driven."""
        return self.driven.formula

    @property
    def obeyed(self) -> bool:
        """Whether the trajectory satisfies that formula."""
        return self.trajectory.satisfied

    def __bool__(self) -> bool:
        return self.obeyed


def translate(
    text: str,
    names: Iterable[str] | None = None,
    *,
    translator: Translator | None = None,
    corrections: PathLike | None = DEFAULT_FILE,
) -> Translation:
    """The readings of ``text`` over the places in ``names``, which are those of the paper's world by default.

    ``translator`` replaces the shipped one. ``corrections`` is a file whose entries override the model, or None.
    """
    if isinstance(names, str):
        raise StlGymError(f"names must be a list of names, not the text {names!r}.")
    names = World.load("paper").conditions if names is None else names
    known = Corrections.existing(corrections) if corrections else None
    return (translator or Translator.load()).translate(text, names, known)


def say(
    text: str,
    world: WorldLike | None = None,
    *,
    choose: Chooser | None = None,
    start: ArrayLike | None = None,
    seed: int = 0,
    rules: str | None = None,
    translator: Translator | None = None,
    corrections: PathLike | None = DEFAULT_FILE,
    progress: Progress = silent,
) -> Said:
    """Translate ``text`` over the regions of ``world``, drive it, and return the reading with the trajectory.

    If the translator is in doubt, ``choose`` gets the `Translation` and gives the formula, which is kept as a
    correction. Without ``choose``, the error lists the readings, and nothing moves.

    ``translator`` and ``corrections`` are as for `translate`, and the rest as for `run`.
    """
    world = World.load("paper" if world is None else world)
    is_new = choose and corrections and not exists(corrections)  # the first choice makes the file
    translation = translate(text, world.conditions, translator=translator, corrections=None if is_new else corrections)
    asked = translation.readings[0]
    doubt = translation.doubt
    if world.dt != 1 and not asked.corrected_by and _CLOCK_TIME.search(text):
        doubt = doubt or f"Times are read as steps, and a step takes {world.dt:g} s in the world {world.name}."
    if doubt:
        if choose is None:
            raise StlGymError(
                f"{doubt} Nothing was driven. It may mean:\n{translation.listing()}\n"
                "Say it in other words, or give its formula with `stl-gym correct TEXT FORMULA`."
            )
        formula = parse(choose(translation))
        if not (listed := [each for each in translation.readings if each.formula is formula]):
            check_names(formula, world.vehicle.inputs, world.conditions)  # before it is saved
        asked = listed[0] if listed else Reading.of(formula)
        if corrections:
            Corrections(corrections).add(text, formula, world.conditions)
    return obey(asked, world, start=start, seed=seed, rules=rules, progress=progress)


def obey(asked: Reading, world: World, **options: Any) -> Said:
    """Drive the first version of a reading that can be done within the horizon, or else give the last attempt.

    The options are those of `run`.
    """
    for driven in _versions(asked, world.horizon):
        ((agent, (trajectory,)),) = run(driven.formula, world=world, **options).items()
        if trajectory.satisfied:
            break
    return Said(asked, driven, agent, trajectory)


def _versions(asked: Reading, horizon: int) -> Iterator[Reading]:
    """Each reading to try. What is no pattern stays as it is."""
    found = {} if asked.command else {part: recognise(part) for part in conjuncts(asked.formula)}
    rest = [part for part, command in found.items() if command is None]
    patterns = asked.command or Command(tuple(choice for each in found.values() if each for choice in each.choices))
    for command in fitted(patterns, horizon) if patterns.choices else [patterns]:
        if command == patterns:
            yield asked
        else:
            yield Reading(all_of([command.formula, *rest]), None if rest else command, asked.probability)

"""A list of specifications in one world."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from stl_gym.errors import StlGymError, nearest_hint, require_whole
from stl_gym.files import PathLike, exists, read_text, write_file
from stl_gym.limits import MAX_SUITE_SIZE, require_memory
from stl_gym.logic.analysis.structure import RegionRoles, canonical, may_be_infinite, region_roles, replace_atoms
from stl_gym.logic.engine import Engine
from stl_gym.logic.formula import Formula
from stl_gym.logic.rules import Rules
from stl_gym.logic.semantics.time import in_steps
from stl_gym.logic.syntax.parser import parse
from stl_gym.world import paper_suites
from stl_gym.world.scoring import WorldEngine, prepared, with_world_rules
from stl_gym.world.world import World, WorldLike

SuiteLike = PathLike | Iterable[str | Formula]

PUBLISHED = Path(__file__).parent / "published"
SUITE_NAMES = (*paper_suites.SUITES, "tasks-train", "tasks-unseen", "tasks-deeper")
_FAMILY_HEADING = "# family: "


class Suite(WorldEngine):
    """Specifications over a world's states and regions, with the scoring methods of `Engine`.

    ``families`` labels each formula, for results by family. By default the label is the formula's shape.
    ``rules`` judge its plans and episodes, through `scorer`. The suite's own methods score the samples alone,
    and know no obstacles, limits or radius.
    """

    _takes_booleans = False  # a vehicle's states are real numbers

    def __init__(
        self,
        formulas: Iterable[str | Formula],
        world: WorldLike = "paper",
        families: Sequence[str] | None = None,
        name: str = "custom",
        rules: str = Rules.STRICT,
    ) -> None:
        if not isinstance(formulas, Iterable | Formula):
            raise StlGymError(f"A suite is made from a list of formulas, not {formulas!r}.")
        listed = [formulas] if isinstance(formulas, str | Formula) else list(formulas)
        _check_size(len(listed))
        self.world, self.name = World.load(world), name
        self.rules = Rules.named(rules)
        super().__init__([prepared(formula, self.world) for formula in listed], self.world, self.rules.at_samples)
        if families is not None and len(families) != len(self):
            raise StlGymError(f"There are {len(families)} families for {len(self)} formulas.")
        self._families = None if families is None else tuple(families)

    @staticmethod
    def load(source: SuiteLike, world: WorldLike | None = None, rules: str | None = None) -> "Suite":
        """A suite by name (one of `SUITE_NAMES`), from a file, or from a list of formulas.

        Without ``rules``, a `Suite` keeps its own, a named one has the classic rules, and any other the strict ones.
        """
        if isinstance(source, Suite):
            world, rules = source.world if world is None else World.load(world), rules or source.rules
            is_same = world == source.world and rules == source.rules
            return source if is_same else Suite(source, world, source._families, source.name, rules)
        world = World.load("paper" if world is None else world)
        if not isinstance(source, str | Path):
            return Suite(source, world, rules=rules or Rules.STRICT)  # type: ignore[arg-type]
        if source in SUITE_NAMES:
            if not set(World.load("paper").regions) <= set(world.conditions):
                raise StlGymError(
                    f"The suite {source} needs the paper's regions, which the world {world.name} lacks. Give your own "
                    "formulas as specs, as in `stl-gym embed --world WORLD --specs FILE`; `train` takes the same."
                )
            return Suite.load(_named(str(source)), world, rules)
        if not exists(source):
            raise StlGymError(
                f"There is no suite or file {str(source)!r}. {nearest_hint(source, SUITE_NAMES)} "
                "Single formulas go in a list, or in a file with one a line."
            )
        return _read(Path(source), world, rules or Rules.STRICT)

    @staticmethod
    def from_data(data: Mapping[str, Any]) -> "Suite":
        world = World.from_data(data["world"], data["world_name"])
        return Suite(data["formulas"], world, data["families"], data["name"], data.get("rules", Rules.CLASSIC))

    def to_data(self) -> dict[str, Any]:
        """The suite and its world as plain data, for storing."""
        world = {"world_name": self.world.name, "world": self.world.to_data()}
        formulas = {"formulas": list(self.texts), "families": list(self.families)}
        return {"name": self.name, "rules": self.rules.value, **world, **formulas}

    def save(self, path: PathLike) -> None:
        """Write a suite file. It holds the formulas and their families, but not the world or the rules."""
        lines = []
        for family, members in groupby(zip(self.families, self.texts, strict=True), key=lambda pair: pair[0]):
            lines += [_FAMILY_HEADING + " ".join(family.split()), *(text for _, text in members)]
        write_file(path, "\n".join(lines) + "\n")

    def __len__(self) -> int:
        return len(self.formulas)

    def __iter__(self) -> Iterator[Formula]:
        return iter(self.formulas)

    def __getitem__(self, index: int) -> Formula:
        return self.formulas[index]

    def __repr__(self) -> str:
        return f"<Suite {self.name}: {len(self)} formulas in the world {self.world.name}>"

    @property
    def scorer(self) -> WorldEngine:
        """The same formulas under the suite's rules and the world's. Every reward, plan and verdict comes from it."""
        return self._path_scorer if self.rules.whole_path or self.world.has_walls or self.world.radius else self

    @cached_property
    def _path_scorer(self) -> WorldEngine:
        return WorldEngine([with_world_rules(formula, self.world) for formula in self], self.world, self.rules)

    @cached_property
    def roles(self) -> list[RegionRoles]:
        """For each formula, the roles of the regions that it names, itself or through a group."""
        return [region_roles(self.world.floor.without_groups(formula)) for formula in self]

    @cached_property
    def margin_scale(self) -> float:
        """The size of the margins that can be had, by which optimisers divide β. Thin walls say nothing of it."""
        world, goals = self.world, set[str]().union(*(x.goals for x in (self.roles if self.rules.whole_path else ())))
        widths = np.ptp(world.floor.bounds, axis=1).min(axis=1)[[name in goals for name in world.regions]]
        return max(world.floor.region_width, float(np.quantile(widths, 0.25)) if len(widths) else 0.0)

    @cached_property
    def texts(self) -> tuple[str, ...]:
        return tuple(map(str, self))

    @cached_property
    def families(self) -> tuple[str, ...]:
        return tuple(map(_outline, self.texts) if self._families is None else self._families)

    @cached_property
    def _positions(self) -> dict[Formula, int]:
        return {canonical(formula): position for position, formula in reversed(list(enumerate(self)))}

    def find(self, formula: str | Formula) -> int | None:
        """The position of a formula, however it is spelled and its operands are ordered."""
        return self._positions.get(canonical(in_steps(parse(formula), self.world.dt, inward=True)))

    def position(self, index: Any) -> int:
        require_whole("A specification's index", index, least=0)
        if index >= len(self):
            raise self.index_error(index, index)
        return int(index)

    def subset(self, indices: Iterable[int]) -> "Suite":
        chosen = [self.position(index) for index in indices]
        return self.with_formulas([self[index] for index in chosen], [self.families[index] for index in chosen])

    def with_formulas(self, formulas: Iterable[str | Formula], families: Sequence[str] | None = None) -> "Suite":
        """Other formulas in the same world, under the same rules."""
        return Suite(formulas, self.world, families, rules=self.rules)

    def draw_starts(self, generator: np.random.Generator, count: int, start: Any = None) -> np.ndarray:
        """``count`` starts for each formula, as ``(formulas, count, states)``: random, or else the given ``start``."""
        require_whole("starts", count)
        require_memory(
            "These trajectories", 32 * len(self) * count * (self.world.horizon + 1) * len(self.world.vehicle.inputs)
        )
        # Drawn start by start, so that asking for more keeps the earlier ones.
        starts = self.world.sample_starts(generator, count, len(self)).swapaxes(0, 1).copy()
        if start is not None:
            given = self.world.check_starts(start)
            if given.ndim != 1 and given.shape != starts.shape:
                raise StlGymError(f"start must be one state or have shape {starts.shape}, not {given.shape}.")
            starts[...] = given
        return starts

    def check_drivable(self) -> None:
        """Raise unless every formula fits the horizon and has a finite robustness, as episodes need."""
        horizon = self.world.horizon
        for index in np.flatnonzero(self.samples_needed > horizon + 1)[:1]:
            raise StlGymError(
                f"{self[index]} looks {self.samples_needed[index] - 1} steps ahead, "
                f"but the world's horizon is {horizon}."
            )
        for formula in self._infinite[:1]:
            raise StlGymError(f"{formula} has an infinite robustness, whatever the vehicle does.")

    @cached_property
    def _infinite(self) -> list[Formula]:
        # Atoms are finite, so any one trace tells, and so do any stand-ins for the atoms.
        suspects = list(filter(may_be_infinite, self))
        if not suspects:
            return []
        stand_ins = [replace_atoms(formula, parse("x > 0")) for formula in suspects]
        scores = Engine(stand_ins, ["x"], rules=self.scoring_rules).robustness(np.zeros((self.world.horizon + 1, 1)))
        return [formula for formula, score in zip(suspects, scores, strict=True) if np.isinf(score)]


def _check_size(size: int) -> None:
    if size > MAX_SUITE_SIZE:
        raise StlGymError(f"The suite has {size:,} formulas; the limit is {MAX_SUITE_SIZE:,}.")


def _outline(text: str) -> str:
    """A formula's text with only its operators left."""
    without_intervals = re.sub(r"\[\d+,\d+\]", "", text)
    return re.sub(r"`[^`]*`|\b(?!(?:F|G|X|U|Ux|W|R|M)\b)[\w.]+", "_", without_intervals)


@cache
def _named(name: str) -> Suite:
    if name not in paper_suites.SUITES:
        return _read(PUBLISHED / f"{name}.txt", World.load("paper"), Rules.CLASSIC)
    by_family = paper_suites.SUITES[name]()
    families = [family for family, texts in by_family.items() for _ in texts]
    return Suite([text for texts in by_family.values() for text in texts], "paper", families, name, Rules.CLASSIC)


def _read(path: Path, world: World, rules: str) -> Suite:
    written = read_text(path).split("\n")
    # A comment starts at the first # outside backticks.
    lines = [re.sub(r"(`[^`]*`)|#.*", r"\1", line).strip() for line in written]
    _check_size(sum(map(bool, lines)))
    formulas, families, family = [], [], ""
    for number, line in enumerate(lines, start=1):
        if line:
            try:
                formulas.append(prepared(line, world))
            except StlGymError as error:
                raise StlGymError(f"{path}, line {number}: {error}") from None
            families.append(family or _outline(str(formulas[-1])))
        elif (comment := " ".join(written[number - 1].split())).startswith(_FAMILY_HEADING):
            family = comment.removeprefix(_FAMILY_HEADING)
    if not formulas:
        raise StlGymError(f"{path} has no formulas.")
    return Suite(formulas, world, families, path.stem, rules)

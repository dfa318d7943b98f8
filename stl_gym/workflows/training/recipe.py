"""What a training run is asked to do, as its folder records it."""

import platform
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from importlib.metadata import PackageNotFoundError, version
from typing import Any

import stl_gym
from stl_gym.agents.algorithms import default_settings, trainer_class
from stl_gym.agents.base import PlannedEncoding
from stl_gym.embeddings.encoding import NAMES, Encoding, EncodingLike, load_encoding
from stl_gym.embeddings.stl2vec.training import Stl2vecSettings, embed
from stl_gym.errors import StlGymError, require_whole
from stl_gym.progress import Progress, silent
from stl_gym.settings import changed
from stl_gym.world.suite import Suite, SuiteLike
from stl_gym.world.world import WorldLike

EMBEDDING = "embedding."
_GIVEN = "given"  # stands for an encoding that is not made from its name, and so is stored before all else
_MADE_BY_NAME = ("learned", *NAMES)
_PACKAGES = ("numpy", "numba", "torch", "gymnasium", "stable-baselines3", "sb3-contrib")


@dataclass(frozen=True)
class Recipe:
    """All that decides a run's result, with every default filled in."""

    algo: str
    suite: Suite
    encoding: str
    embedding: Stl2vecSettings
    settings: Any
    seed: int

    def to_data(self) -> dict[str, Any]:
        """The recipe as plain data, for ``run.json``."""
        plain = {"algo": self.algo, "encoding": self.encoding, "seed": self.seed}
        settings = {"settings": asdict(self.settings), "embedding": asdict(self.embedding)}
        return {**plain, **settings, "suite": self.suite.to_data()}

    @staticmethod
    def from_data(data: Mapping[str, Any]) -> "Recipe":
        """The recipe that `to_data` described."""
        settings = changed(default_settings(data["algo"]), data["settings"])
        embedding = changed(Stl2vecSettings(), data["embedding"])
        return Recipe(data["algo"], Suite.from_data(data["suite"]), data["encoding"], embedding, settings, data["seed"])

    def check(self, given: Encoding | None, policy: Any) -> None:
        """Raise if this could not be trained with the ready-made encoding and the user's module, if there are any."""
        trainer = trainer_class(self.algo)
        if policy is not None and not trainer.takes_policy:
            raise StlGymError("Only bptt trains a policy of your own.")
        ready = given or (None if self.encoding == "stl2vec" else self.make_encoding(silent))
        size, tracker = (ready.size, ready.tracker) if ready else (self.embedding.size, None)
        trainer.check(self.suite, PlannedEncoding(self.encoding, size, tracker), self.settings, policy)

    def make_encoding(self, progress: Progress) -> Encoding:
        """Train or make the encoding that the recipe names."""
        if self.encoding == _GIVEN:
            raise StlGymError("This run stopped before it stored its encoding. Give the same encoding again.")
        if self.encoding == "stl2vec":
            return embed(self.suite, seed=self.seed, progress=progress, **asdict(self.embedding))
        return load_encoding("one_hot" if self.encoding == "learned" else self.encoding, self.suite)


@dataclass(frozen=True)
class Request:
    """The arguments of `train`. None leaves a choice to the default, or to the run that is resumed."""

    specs: SuiteLike | None
    world: WorldLike | None
    algo: str | None
    encoding: EncodingLike | None
    seed: int | None
    embedding: Mapping[str, Any]
    settings: Mapping[str, Any]
    rules: str | None = None

    def resolve(self, earlier: Recipe | None = None) -> tuple[Recipe, Encoding | None]:
        """The recipe, and the encoding if it was given ready-made."""
        algo = self.algo or (earlier.algo if earlier else "bptt")
        world = earlier.suite.world if earlier and self.world is None else self.world
        base = earlier.settings if earlier and algo == earlier.algo else default_settings(algo)
        changed(base, self.settings)  # fails now, not after tasks have been generated
        if (specs := self.specs) is None:
            specs = earlier.suite if earlier else trainer_class(algo).default_specs(world)
        suite = Suite.load(specs, world, self.rules or (earlier.suite.rules if earlier else None))
        suite.check_drivable()
        seed = (earlier.seed if earlier else 0) if self.seed is None else self.seed
        require_whole("The seed", seed, least=0)

        name: Any = earlier.encoding if earlier else trainer_class(algo).default_encoding
        name, given = name if self.encoding is None else self.encoding, None
        if self.encoding is not None and not (isinstance(name, str) and name in _MADE_BY_NAME):
            name, given = _GIVEN, load_encoding(self.encoding, suite)
            given.encode(suite)  # fails now, not after the folder is made, if it does not fit
        if self.embedding and name != "stl2vec":
            raise StlGymError("Embedding settings apply only to the stl2vec encoding.")
        if name == "learned" and not getattr(base, "table", True):
            base = changed(base, {"table": 20})
        embedding = changed(earlier.embedding if earlier else Stl2vecSettings(), self.embedding)
        recipe = Recipe(algo, suite, str(name), embedding, changed(base, self.settings), int(seed))
        if earlier:
            _require_same(earlier, recipe)
        return recipe, given


def split_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Keywords for `train`, from settings among which those of STL2vec have a prefix."""
    embedding = {name.removeprefix(EMBEDDING): value for name, value in settings.items() if name.startswith(EMBEDDING)}
    others = {name: value for name, value in settings.items() if not name.startswith(EMBEDDING)}
    return {"embedding": embedding, **others}


def _require_same(earlier: Recipe, asked: Recipe) -> None:
    before, now = earlier.to_data(), asked.to_data()
    for data in (before, now):
        suite = data.pop("suite")
        data.update(data.pop("settings"), world=suite["world"], specs=suite["formulas"], rules=suite["rules"])
    if differences := [name for name in before if before[name] != now.get(name)]:
        raise StlGymError(f"A resumed run keeps its settings, but these differ: {', '.join(differences)}.")


def versions() -> dict[str, str]:
    """The versions of Python and of the installed packages that affect results, by name."""
    found = {"stl-gym": stl_gym.__version__, "python": platform.python_version()}
    for package in _PACKAGES:
        with suppress(PackageNotFoundError):
            found[package] = version(package)
    return found

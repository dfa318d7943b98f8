"""An encoding: the vectors that an observation shows for specifications."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from stl_gym.arrays import as_numbers
from stl_gym.embeddings.encoders import ENCODERS, ProgressTracker, takes_any_formula
from stl_gym.embeddings.stl2vec.placement import Contexts, Placement
from stl_gym.errors import StlGymError, nearest_hint, require_whole
from stl_gym.files import PathLike, exists
from stl_gym.frozen import read_only
from stl_gym.logic.formula import Formula
from stl_gym.storage import load_arrays, reading, save_arrays
from stl_gym.world.suite import Suite, SuiteLike
from stl_gym.world.world import WorldLike

SHIPPED = Path(__file__).parent / "shipped" / "paper.safetensors"
NAMES = ("stl2vec", *ENCODERS)


@dataclass(frozen=True, eq=False)
class Encoding:
    """A vector for each formula of a suite. If it has a ``placement``, other formulas get vectors too."""

    kind: str
    suite: Suite
    vectors: np.ndarray  # (len(suite), size), float32
    placement: Callable[[Suite], np.ndarray] | None = None
    origin: dict[str, Any] = field(default_factory=dict)  # the seed and the settings that made it
    seconds: dict[str, float] = field(default_factory=dict)  # what making it took; not stored

    def __post_init__(self) -> None:
        object.__setattr__(self, "vectors", read_only(np.array(self.vectors, np.float32, order="C")))
        if self.vectors.ndim != 2 or len(self.vectors) != len(self.suite) or not np.isfinite(self.vectors).all():
            raise StlGymError(f"An encoding needs one finite vector for each of its {len(self.suite)} formulas.")

    def __repr__(self) -> str:
        return f"<Encoding {self.kind}: {len(self.suite)} vectors of {self.size}>"

    def __deepcopy__(self, memo: Any) -> Self:
        return self  # Gymnasium copies an environment's keywords several times, and nothing here changes

    @property
    def size(self) -> int:
        """The numbers in a vector."""
        return self.vectors.shape[1]

    @property
    def tracker(self) -> type[ProgressTracker] | None:
        """What rewrites the vectors at every step, or None if they stay fixed."""
        return ENCODERS[self.kind].tracker if self.kind in ENCODERS else None

    @property
    def digest(self) -> str:
        """A short hash of the formulas and their vectors."""
        return hashlib.sha256(self.vectors.tobytes() + "\n".join(self.suite.texts).encode()).hexdigest()[:16]

    def encode(self, specs: SuiteLike) -> np.ndarray:
        """Float32 vectors ``(len(specs), size)``. Each formula is found by its canonical form, or else placed."""
        suite = specs if isinstance(specs, Suite) else Suite.load(specs, self.suite.world)
        if suite.world != self.suite.world or (self.tracker and not suite.world.has_map_of(self.suite.world)):
            raise StlGymError(
                f"This {self.kind} encoding was made for another world ({self.suite.world.name}). Give that world, or "
                "make an encoding for yours with `stl-gym embed --world WORLD --specs SPECS --out FILE`."
            )
        if suite.formulas == self.suite.formulas:
            return self.vectors.copy()
        found = [self.suite.find(formula) for formula in suite]
        vectors = self.vectors[[position or 0 for position in found]]
        if new := [index for index, position in enumerate(found) if position is None]:
            if self.placement is None:
                raise StlGymError(
                    f"The {self.kind} encoding has no vector for {suite[new[0]]}. Add the formula to the suite and run "
                    "`stl-gym train --specs FILE`, or use the stl2vec encoding, which takes any formula."
                )
            placed = self.suite.with_formulas(suite[index] for index in new)  # a vector does not depend on who asks
            placed.check_drivable()
            more = self.placement(placed)
            if more.shape[1] != self.size:
                raise StlGymError(f"The encoding gives {more.shape[1]} numbers for {placed[0]}, not {self.size}.")
            vectors[new] = more
        return vectors

    def similar(self, formula: str | Formula, count: int = 5) -> list[tuple[Formula, float]]:
        """The suite's other formulas that are nearest by cosine similarity, with that similarity."""
        require_whole("The count", count)
        if self.tracker:
            raise StlGymError(f"The {self.kind} encoding tracks progress, so its vectors have no similarity.")
        query = self.encode([formula])[0].astype(float)
        lengths = np.linalg.norm(self.vectors, axis=1) * np.linalg.norm(query)
        cosines, itself = self.vectors @ query / np.maximum(lengths, 1e-30), self.suite.find(formula)
        nearest = [index for index in np.argsort(-cosines, kind="stable") if index != itself][:count]
        return [(self.suite[index], min(float(cosines[index]), 1.0)) for index in nearest]

    def save(self, path: PathLike) -> None:
        """Write a safetensors file. A user's function is not stored, only its vectors for the suite."""
        arrays = {"vectors": self.vectors}
        description = {"kind": self.kind, "suite": self.suite.to_data(), "origin": self.origin}
        if isinstance(placement := self.placement, Placement):
            contexts, positions = (placement.contexts, {formula: index for index, formula in enumerate(self.suite)})
            arrays.update(outputs=placement.outputs, mean=placement.mean, transform=placement.transform)
            arrays.update(probes=contexts.probes, contexts=np.array([positions[each] for each in contexts.suite]))
            arrays.update({} if contexts.actions is None else {"probe_actions": contexts.actions})
            description["contexts"] = {"temperature": contexts.temperature, "closest": contexts.closest}
        save_arrays(path, "encoding", arrays, description)


EncodingLike = PathLike | Encoding | Callable[[Formula], Any]


def load_encoding(
    source: EncodingLike = "stl2vec", specs: SuiteLike = "paper369", world: WorldLike | None = None
) -> Encoding:
    """Find or make an `Encoding`.

    Args:
        source: the shipped ``"stl2vec"``, a name in `ENCODERS`, a saved file, a run folder, or a function from a
            formula to an array.
        specs: the formulas to encode, for an encoder or a function.
        world: their world.
    """
    if isinstance(source, Encoding):
        return source
    if callable(source):
        suite, placement = Suite.load(specs, world), partial(_call_on_each, source)
        return Encoding("custom", suite, placement(suite), placement)
    if not isinstance(source, str | Path):
        raise StlGymError(f"An encoding is a name, a saved embedding or a function, not {type(source).__name__}.")
    if source == "stl2vec":
        return _shipped()
    if isinstance(source, str) and source in ENCODERS:
        suite, encode = Suite.load(specs, world), ENCODERS[source].vectors
        return Encoding(source, suite, encode(suite), encode if takes_any_formula(source) else None)
    if not exists(source):
        raise StlGymError(f"There is no encoding or file {str(source)!r}. {nearest_hint(source, NAMES)}")
    return _read(Path(source) / "encoding.safetensors" if Path(source).is_dir() else Path(source))


def _call_on_each(function: Callable[[Formula], Any], suite: Suite) -> np.ndarray:
    vectors = as_numbers([function(formula) for formula in suite], "The encoding function's results")
    if not np.isfinite(vectors).all():
        raise StlGymError("The encoding function must return finite numbers.")
    return vectors.reshape(len(suite), -1)


@cache
def _shipped() -> Encoding:
    return _read(SHIPPED)


def _read(path: Path) -> Encoding:
    arrays, description = load_arrays(path, "encoding")
    arrays = {name: read_only(array) for name, array in arrays.items()}  # the shipped encoding is shared
    with reading(path):
        suite, kind = Suite.from_data(description["suite"]), description["kind"]
        placement: Any = ENCODERS[kind].vectors if takes_any_formula(kind) else None
        if "contexts" in description:
            context_suite = suite if len(arrays["contexts"]) == len(suite) else suite.subset(arrays["contexts"])
            contexts = Contexts(
                context_suite, arrays["probes"], **description["contexts"], actions=arrays.get("probe_actions")
            )
            placement = Placement(contexts, arrays["outputs"], arrays["mean"], arrays["transform"])
        return Encoding(kind, suite, arrays["vectors"], placement, description["origin"])

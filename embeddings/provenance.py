"""Tell from an observation that it was made for another agent.

Both checks need positive evidence, so a vector that a user has blended or perturbed passes.
"""

from collections.abc import Set
from functools import cache
from weakref import WeakKeyDictionary

import numpy as np

from stl_gym.embeddings import program_layout as layout
from stl_gym.embeddings.encoding import COMPUTED, Encoding, load_encoding
from stl_gym.embeddings.stl2vec.placement import Placement, row_hashes
from stl_gym.world.world import World

_MAP_TOLERANCE = 0.1  # of a region's width: a map that is off by less is still driven well
_FLOAT32_ERROR = 1e-6

# The encodings in use in this process, each with its table's hashes once they are needed.
_tables: WeakKeyDictionary[Encoding, frozenset[int] | None] = WeakKeyDictionary()


def register(encoding: Encoding) -> None:
    """Note that an environment shows this encoding's vectors."""
    if encoding.kind not in COMPUTED:
        _tables.setdefault(encoding, None)


def foreign_source(vectors: np.ndarray, own: Encoding) -> Encoding | None:
    """The encoding, shipped or registered, that made one of ``vectors``, if that is not ``own`` or its equal."""
    unknown = set(row_hashes(vectors))
    unknown -= _made_by(own, unknown)
    if not unknown:
        return None
    _register_shipped()  # the environment may be in another process
    others = (reference() for reference in _tables.keyrefs())  # a copy, since other threads may register
    sources = {other: _made_by(other, unknown) for other in others if other is not None and other.size == own.size}
    unknown = unknown.difference(*(made for other, made in sources.items() if made and _may_be_own(other, own)))
    return next((other for other, made in sources.items() if made & unknown), None)


@cache
def _register_shipped() -> None:
    register(load_encoding("stl2vec"))


def _table(encoding: Encoding) -> frozenset[int]:
    if (table := _tables.get(encoding)) is None:
        table = _tables[encoding] = frozenset(row_hashes(encoding.vectors))
    return table


def _made_by(encoding: Encoding, hashes: Set[int]) -> Set[int]:
    placed = encoding.placement.placed if isinstance(encoding.placement, Placement) else set()
    return (hashes & _table(encoding)) | (hashes & placed)


def _may_be_own(other: Encoding, own: Encoding) -> bool:
    if own.kind == "custom":  # a user's function can give any vector, but STL2vec's only by calling it
        return other.kind != "stl2vec" or bool(_made_by(other, _table(own)))
    return other.vectors.shape == own.vectors.shape and np.allclose(other.vectors, own.vectors, atol=1e-4)


def fits_map(observations: np.ndarray, world: World) -> bool:
    """Whether the leaves' margins in a batch of program observations are those of this world's regions."""
    states = world.observation.states_from(observations)
    finite = np.isfinite(states).all(axis=1)
    vectors = observations[:, -layout.SIZE :]
    nodes = vectors[:, : layout.LEAVES_FROM].reshape(len(vectors), layout.MOST_NODES, layout.NODE_COLUMNS)
    episodes, rows = np.nonzero((abs(nodes[..., layout.OPERATOR]) == layout.INSIDE) & finite[:, None])
    if not len(episodes):
        return True
    leaves, positions = nodes[episodes, rows], np.arange(len(episodes)) - episodes.searchsorted(episodes)
    regions = leaves[:, layout.REGION].astype(int)
    if regions.max() >= len(world.regions):
        return False
    shown = vectors[episodes, layout.LEAVES_FROM + positions * layout.LEAF_COLUMNS + layout.MARGIN]
    own = world.floor.region_engine.robustness(np.where(finite[:, None], states, 0)[:, None])[episodes, regions]
    rounding = _FLOAT32_ERROR * (abs(states[:, world.position]).sum(axis=1)[episodes] + abs(own))
    return bool(
        (abs(shown - leaves[:, layout.OPERATOR] * own) <= _MAP_TOLERANCE * world.floor.region_width + rounding).all()
    )

"""Tell from an observation that it was made for another agent.

The check needs positive evidence, so a vector that a user has blended or perturbed passes.
"""

from collections.abc import Set
from functools import cache
from weakref import WeakKeyDictionary

import numpy as np

from stl_gym.embeddings.encoders import takes_any_formula
from stl_gym.embeddings.encoding import Encoding, load_encoding
from stl_gym.embeddings.stl2vec.placement import Placement, row_hashes

# The encodings in use in this process, each with its table's hashes once they are needed.
_tables: WeakKeyDictionary[Encoding, frozenset[int] | None] = WeakKeyDictionary()


def register(encoding: Encoding) -> None:
    """Note that an environment shows this encoding's vectors."""
    if not takes_any_formula(encoding.kind):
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

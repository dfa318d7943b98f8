"""Vectors for specifications: STL2vec and the baseline encodings."""

from stl_gym.embeddings.encoding import Encoding
from stl_gym.embeddings.encoding import load_encoding as load
from stl_gym.embeddings.stl2vec.training import Stl2vecSettings, embed

__all__ = ["Encoding", "Stl2vecSettings", "embed", "load"]

"""Agents: the protocol, the trained and the reference ones, and how they are scored."""

from stl_gym._lazy import lazy_exports

__getattr__, __dir__, __all__ = lazy_exports(__name__, __file__)  # those of __init__.pyi

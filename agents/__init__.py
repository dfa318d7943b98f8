"""Agents: the protocol, the trained and the reference ones, and how they are scored."""

from typing import TYPE_CHECKING

from stl_gym._lazy import lazy_exports

if TYPE_CHECKING:
    from stl_gym.agents.base import Agent, TrainedAgent
    from stl_gym.agents.loading import load

__all__ = ["Agent", "TrainedAgent", "load"]
__getattr__ = lazy_exports(__name__, {"Agent": "base", "TrainedAgent": "base", "load": "loading"})

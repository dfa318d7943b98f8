"""Control and reinforcement learning under Signal Temporal Logic."""

from typing import Any

import gymnasium

from stl_gym._lazy import find_beside, lazy_exports

__version__ = "0.1.0"

find_beside(__name__, ["agents", "embeddings"])
__getattr__, __dir__, __all__ = lazy_exports(__name__, __file__)  # those of __init__.pyi

_ENTRY_POINTS: dict[str, Any] = {
    "entry_point": "stl_gym.envs.single:StlEnv",
    "vector_entry_point": "stl_gym.envs.vector:StlVectorEnv",
    # The passive checker fails for good if the first reset raises. The tests run the full one.
    "disable_env_checker": True,
}
gymnasium.register("STL2D-v0", **_ENTRY_POINTS)
gymnasium.register(
    "STL2D-Hard-v0", kwargs={"specs": "tasks-train", "world": "hard", "encoding": "program"}, **_ENTRY_POINTS
)

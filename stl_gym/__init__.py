"""Control and reinforcement learning under Signal Temporal Logic."""

from typing import TYPE_CHECKING, Any

import gymnasium

from stl_gym._lazy import find_beside, lazy_exports
from stl_gym.errors import JobError, StlGymError

if TYPE_CHECKING:
    from stl_gym import agents, embeddings
    from stl_gym.agents.bptt.rollout import rollout
    from stl_gym.agents.evaluation import evaluate
    from stl_gym.agents.exporting import export
    from stl_gym.embeddings.stl2vec.training import embed
    from stl_gym.envs.portable import portable_spec
    from stl_gym.envs.wrappers import DeclareHorizon, NumericInfo, StlReward, VectorNumericInfo
    from stl_gym.language.corrections import Corrections
    from stl_gym.language.translator import Translator
    from stl_gym.logic.engine import Engine
    from stl_gym.logic.formula import Formula
    from stl_gym.logic.syntax.parser import parse
    from stl_gym.planning.planner import plan
    from stl_gym.rendering.animation import save_gif
    from stl_gym.rendering.figures import plot
    from stl_gym.tasks.generation import generate_tasks
    from stl_gym.workflows.checking import check
    from stl_gym.workflows.comparison import compare
    from stl_gym.workflows.finetuning import finetune
    from stl_gym.workflows.play.loop import play
    from stl_gym.workflows.running import run
    from stl_gym.workflows.saying import say, translate
    from stl_gym.workflows.studies.language import study_language
    from stl_gym.workflows.studies.reproduction import reproduce
    from stl_gym.workflows.sweep.sweeping import sweep
    from stl_gym.workflows.training.pipeline import train
    from stl_gym.world.dynamics import Dynamics
    from stl_gym.world.monitor import Monitor
    from stl_gym.world.shapes import Box, Disc, Polygon
    from stl_gym.world.suite import Suite
    from stl_gym.world.trajectory import Trajectory
    from stl_gym.world.world import World

__version__ = "0.1.0"
__all__ = [
    "Box",
    "Corrections",
    "DeclareHorizon",
    "Disc",
    "Dynamics",
    "Engine",
    "Formula",
    "JobError",
    "Monitor",
    "NumericInfo",
    "Polygon",
    "StlGymError",
    "StlReward",
    "Suite",
    "Trajectory",
    "Translator",
    "VectorNumericInfo",
    "World",
    "agents",
    "check",
    "compare",
    "embed",
    "embeddings",
    "evaluate",
    "export",
    "finetune",
    "generate_tasks",
    "parse",
    "plan",
    "play",
    "plot",
    "portable_spec",
    "reproduce",
    "rollout",
    "run",
    "save_gif",
    "say",
    "study_language",
    "sweep",
    "train",
    "translate",
]

find_beside(__name__, ["agents", "embeddings"])
__getattr__ = lazy_exports(
    __name__,
    {
        "Engine": "logic.engine",
        "Formula": "logic.formula",
        "parse": "logic.syntax.parser",
        "Box": "world.shapes",
        "Disc": "world.shapes",
        "Polygon": "world.shapes",
        "Dynamics": "world.dynamics",
        "World": "world.world",
        "Suite": "world.suite",
        "Trajectory": "world.trajectory",
        "Monitor": "world.monitor",
        "StlReward": "envs.wrappers",
        "DeclareHorizon": "envs.wrappers",
        "NumericInfo": "envs.wrappers",
        "VectorNumericInfo": "envs.wrappers",
        "check": "workflows.checking",
        "plan": "planning.planner",
        "generate_tasks": "tasks.generation",
        "embed": "embeddings.stl2vec.training",
        "plot": "rendering.figures",
        "save_gif": "rendering.animation",
        "rollout": "agents.bptt.rollout",
        "evaluate": "agents.evaluation",
        "Corrections": "language.corrections",
        "Translator": "language.translator",
        "translate": "workflows.saying",
        "say": "workflows.saying",
        "finetune": "workflows.finetuning",
        "study_language": "workflows.studies.language",
        "compare": "workflows.comparison",
        "run": "workflows.running",
        "train": "workflows.training.pipeline",
        "reproduce": "workflows.studies.reproduction",
        "sweep": "workflows.sweep.sweeping",
        "play": "workflows.play.loop",
        "export": "agents.exporting",
        "portable_spec": "envs.portable",
    },
)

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

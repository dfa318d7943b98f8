"""The learning algorithms by name. Each is imported only when it is used."""

from typing import TYPE_CHECKING, Any

from stl_gym.agents.base import Trainer
from stl_gym.agents.bptt.settings import BpttSettings
from stl_gym.agents.generalist.settings import GeneralistSettings
from stl_gym.agents.sb3.settings import ALGORITHMS as SB3_ALGORITHMS
from stl_gym.embeddings.encoding import Encoding
from stl_gym.errors import JobError, StlGymError, import_extra, require_known
from stl_gym.tasks.generation import generate_tasks
from stl_gym.world.suite import SuiteLike
from stl_gym.world.world import World, WorldLike

if TYPE_CHECKING:
    from stl_gym.workflows.training.recipe import Recipe

DEFAULTS: dict[str, Any] = {"bptt": BpttSettings(), "generalist": GeneralistSettings(), **SB3_ALGORITHMS}


def default_settings(algo: str) -> Any:
    require_known("algorithm", algo, DEFAULTS)
    return DEFAULTS[algo]


def default_encoding(algo: str) -> str:
    return "program" if algo == "generalist" else "stl2vec"


def default_specs(algo: str, world: WorldLike | None) -> SuiteLike:
    if algo != "generalist":
        return "paper369"
    world = World.load("paper" if world is None else world)
    try:
        return "tasks-train" if world.has_map_of(World.load("paper")) else generate_tasks(80, world)
    except JobError as error:
        raise StlGymError(f"{error} Give formulas of your own with --specs.") from None


def check_trainable(recipe: "Recipe", given: Encoding | None, policy: Any) -> None:
    """Refuse what could not be trained before a folder is made or any time is spent."""
    if policy is not None and recipe.algo != "bptt":
        raise StlGymError("Only bptt trains a policy of your own.")
    is_program = (given.kind if given else recipe.encoding) == "program"
    if recipe.algo == "bptt" and is_program:
        raise StlGymError("bptt needs a vector that stays fixed. For the program encoding, use --algo generalist.")
    if recipe.algo == "generalist" and not is_program:
        raise StlGymError("The generalist reads formulas, so its encoding is program.")
    vector_size = given.size if given else recipe.vector_size
    if recipe.algo == "generalist":
        from stl_gym.agents.generalist.trainer import check_generalist_settings

        check_generalist_settings(recipe.suite, recipe.settings)
        return
    if recipe.algo in SB3_ALGORITHMS:
        import_extra("sb3_contrib", "baselines")
        from stl_gym.agents.sb3.trainer import check_sb3_settings

        check_sb3_settings(recipe.suite, recipe.settings)
        return
    from stl_gym.agents.bptt.trainer import check_settings

    check_settings(recipe.suite, recipe.encoding, vector_size, recipe.settings, policy)


def make_trainer(recipe: "Recipe", encoding: Encoding, policy: Any) -> Trainer:
    if recipe.algo == "generalist":
        from stl_gym.agents.generalist.trainer import GeneralistTrainer

        return GeneralistTrainer(recipe.suite, encoding, recipe.settings, recipe.seed)
    if recipe.algo in SB3_ALGORITHMS:
        from stl_gym.agents.sb3.trainer import Sb3Trainer

        return Sb3Trainer(recipe.suite, encoding, recipe.settings, recipe.seed)
    from stl_gym.agents.bptt.trainer import BpttTrainer

    return BpttTrainer(recipe.suite, encoding, recipe.settings, recipe.seed, policy)

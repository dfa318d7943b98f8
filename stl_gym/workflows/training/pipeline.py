"""The whole pipeline: plan, embed, train, evaluate and draw."""

import logging
import time
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from stl_gym.agents.algorithms import trainer_class
from stl_gym.agents.base import TrainedAgent
from stl_gym.agents.evaluation import Evaluation, evaluate
from stl_gym.agents.run_folder import RunFolder
from stl_gym.embeddings.encoding import Encoding, EncodingLike, load_encoding
from stl_gym.errors import JobError, StlGymError
from stl_gym.files import PathLike
from stl_gym.progress import Progress, silent
from stl_gym.storage import load_description, reading, save_description
from stl_gym.workflows.training.loop import TrainingLoop
from stl_gym.workflows.training.recipe import Recipe, Request, versions
from stl_gym.world.suite import SuiteLike
from stl_gym.world.world import WorldLike


@dataclass(frozen=True, eq=False)
class Run:
    """The result of `train`. Its truth value is that of its evaluation."""

    agent: TrainedAgent  # the one that did best on the validation starts
    evaluation: Evaluation
    log: list[dict[str, float]]  # a row for each validation
    steps: int  # environment steps used
    seconds: dict[str, float]  # "planning", "embedding", "training", and "total" for this call
    folder: Path | None
    seed: int  # of the training; the evaluation's starts always come from seed 0
    drawing_error: str | None = None  # why the folder lacks a picture; the run is finished all the same

    def __bool__(self) -> bool:
        return bool(self.evaluation)

    def summary(self) -> dict[str, Any]:
        """The evaluation's summary and the training's cost, as plain data."""
        speed = self.steps / self.agent.suite.world.horizon / self.seconds["training"]
        details = {
            "training_seed": self.seed,
            "steps": self.steps,
            "seconds": self.seconds,
            "out": self.folder and str(self.folder),
            **({"drawing_error": self.drawing_error} if self.drawing_error else {}),
        }
        return {**self.evaluation.summary(), "rollouts_per_second": speed, **details}


def train(
    specs: SuiteLike | None = None,
    world: WorldLike | None = None,
    *,
    out: PathLike | None = None,
    algo: str | None = None,
    encoding: EncodingLike | None = None,
    policy: Any = None,
    seed: int | None = None,
    resume: bool = False,
    rules: str | None = None,
    embedding: Mapping[str, Any] | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> Run:
    """Train one agent for all of a suite, from scratch.

    Args:
        specs: ``"paper369"`` by default, and for the generalist generated tasks.
        out: the run folder to make. Without one, nothing is written.
        algo: ``"bptt"`` (the default), ``"generalist"``, ``"recurrent-ppo"``, ``"ppo"`` or ``"sac"``.
        encoding: ``"stl2vec"`` (the default, trained here), ``"learned"``, or any that the environment takes.
        policy: your own ``torch.nn.Module`` in place of the built-in network; `rollout` says how it is called.
        seed: 0 by default.
        resume: continue the run in ``out`` with its own settings, or begin it if there is none.
        rules: by default those of the run that is resumed, or else as for `Suite.load`.
        embedding: fields of `Stl2vecSettings`.
        settings: fields of the algorithm's settings, such as ``updates=500`` of `BpttSettings`.

    Returns:
        The best agent, with its evaluation and the log.
    """
    began, folder = time.perf_counter(), None if out is None else RunFolder(out)
    if resume and folder is None:
        raise StlGymError("To resume, name the run's folder with --out.")
    request = Request(specs, world, algo, encoding, seed, embedding or {}, settings, rules)
    recipe, given = settle(request, folder if resume else None, policy)

    with folder.claimed(resume) if folder else nullcontext():
        vectors = _prepare(recipe, given, folder, policy, progress)
        own = {} if policy is None else {"policy": policy}
        trainer = trainer_class(recipe.algo)(recipe.suite, vectors, recipe.settings, recipe.seed, **own)
        loop = TrainingLoop(trainer, folder, {} if given else vectors.seconds)
        try:
            agent = loop.run(progress)
        except JobError as error:
            kept = f" The last good checkpoint is kept in {out}." if folder and folder.checkpoint.exists() else ""
            raise JobError(f"{error}{kept}") from None
        agent.name = recipe.algo if out is None else str(out)
        evaluation = evaluate(agent, progress=progress)
        if folder:
            save_description(folder.scores, "evaluation", evaluation.summary())
        drawing_error = _draw(folder, evaluation, loop.log) if folder else None
    times, path = {**loop.seconds, "total": time.perf_counter() - began}, folder.path if folder else None
    return Run(agent, evaluation, loop.log, trainer.steps, times, path, recipe.seed, drawing_error)


def _draw(folder: RunFolder, evaluation: Evaluation, log: list[dict[str, float]]) -> str | None:
    """Returns the reason for a failure, which must not cost the caller a trained agent."""
    try:
        from stl_gym.workflows.training.charts import draw_run

        draw_run(folder, evaluation, log)
    except Exception as error:
        reason = reason_for(error)
        logging.getLogger(__name__).warning("The run in %s is finished, but lacks a picture. %s", folder.path, reason)
        return reason
    return None


def reason_for(error: BaseException) -> str:
    """An error as one message for the user. An unexpected one is named by its type."""
    return str(error) if isinstance(error, StlGymError | JobError) else f"{type(error).__name__}: {error}"


def settle(request: Request, resumed: RunFolder | None, policy: Any = None) -> tuple[Recipe, Encoding | None]:
    """The recipe, and the encoding if it is ready-made. It raises, writing nothing, if the run could not be made."""
    recipe, given = request.resolve(_earlier_recipe(resumed, policy) if resumed else None)
    if resumed and resumed.encoding.exists():
        stored = load_encoding(resumed.encoding)
        if given and given.digest != stored.digest:
            raise StlGymError("A resumed run keeps its settings, but these differ: encoding.")
        given = given or stored
    recipe.check(given, policy)
    return recipe, given


def _earlier_recipe(folder: RunFolder, policy: Any) -> Recipe | None:
    if not folder.record.exists():
        return None
    record = load_description(folder.record, "run")
    with reading(folder.record):
        recipe, own_policy = Recipe.from_data(record), record["own_policy"]
    if own_policy != (policy is not None):
        raise StlGymError(
            f"The run in {folder.path} was begun {'with' if own_policy else 'without'} a policy of your own."
        )
    return recipe


def _prepare(
    recipe: Recipe, given: Encoding | None, folder: RunFolder | None, policy: Any, progress: Progress
) -> Encoding:
    """Record the run, and return its encoding."""
    if folder and not folder.record.exists():
        record = {"versions": versions(), "own_policy": policy is not None, **recipe.to_data()}
        save_description(folder.record, "run", record)
    encoding = given or recipe.make_encoding(progress)
    if folder and not folder.encoding.exists():
        encoding.save(folder.encoding)
    return encoding

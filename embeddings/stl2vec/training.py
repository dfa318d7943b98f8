"""STL2vec: plan trajectories, score them on all specifications, and train a skip-gram on the scores."""

import time
from dataclasses import asdict, dataclass
from typing import Any, Literal

import numpy as np
from threadpoolctl import threadpool_limits

from stl_gym.embeddings.encoding import Encoding
from stl_gym.embeddings.stl2vec.contexts import closest_groups, context_counts
from stl_gym.embeddings.stl2vec.placement import Contexts, Placement
from stl_gym.embeddings.stl2vec.skipgram import fit_vectors, train_skipgram
from stl_gym.limits import require_memory
from stl_gym.planning.planner import plan_suite
from stl_gym.progress import Progress, silent
from stl_gym.seeds import stream
from stl_gym.settings import Settings, changed
from stl_gym.validation import NonNegative, Whole
from stl_gym.world.suite import Suite, SuiteLike
from stl_gym.world.world import WorldLike

# The graded rule samples this many of a larger suite to plan for and to serve as contexts.
_MOST_CONTEXTS = 1024


@dataclass(frozen=True)
class Stl2vecSettings(Settings):
    """The graded rule weighs every specification by how alike the two score on all planned trajectories.

    The paper's rule takes the ``closest`` in robustness on the specification's own trajectories.
    """

    rule: Literal["graded", "paper"] = "graded"
    size: int = 20  # the paper's N
    trajectories: Whole = 0  # planned for each specification; 0 takes 4 (1 among walls), or more for a small suite
    solver: Literal["gradient", "ipopt"] = "gradient"
    retries: Whole = 3  # Remark 2: an unsatisfied plan is tried again from a start nearby
    retry_radius: float = 0.1
    closest: int = 2  # the paper's P
    temperature: float = 0.5  # of the graded weights exp(-squared gap / (temperature * its mean))
    epochs: int = 300
    batch: int = 512
    learning_rate: float = 0.05
    whitening: NonNegative = 0.5  # 0 keeps the skip-gram's vectors; 1 gives every principal direction equal spread


def embed(
    specs: SuiteLike = "paper369",
    world: WorldLike | None = None,
    *,
    seed: int = 0,
    progress: Progress = silent,
    **changes: Any,
) -> Encoding:
    """Train STL2vec for a suite.

    Args:
        specs: a suite's name, a file, a list of formulas or a `Suite`.
        world: by default the suite's own.
        seed: of the plans and the skip-gram.
        progress: called with a stage, the work done and its total.
        changes: fields of `Stl2vecSettings`.

    Returns:
        An encoding that also gives vectors to other formulas.
    """
    settings, suite = changed(Stl2vecSettings(), changes), Suite.load(specs, world)
    suite.check_drivable()
    with threadpool_limits(1, "blas"):  # so that the vectors do not depend on the number of cores
        return _embed(suite, settings, seed, progress)


def _embed(suite: Suite, settings: Stl2vecSettings, seed: int, progress: Progress) -> Encoding:
    began = time.perf_counter()
    generator, by_paper = stream(seed, "embedding"), settings.rule == "paper"
    sample = np.arange(len(suite))
    if len(suite) > _MOST_CONTEXTS and not by_paper:
        sample = np.sort(generator.choice(len(suite), _MOST_CONTEXTS, replace=False))
    require_memory("This embedding", 32 * len(sample) * (len(suite) + len(sample) * (settings.trajectories or 4)))
    planned = suite if len(sample) == len(suite) else suite.subset(sample)
    plans = plan_with_retries(planned, settings, seed, progress)
    probes, actions = (array.reshape(-1, *array.shape[2:]).astype(np.float32) for array in plans)
    contexts = Contexts(planned, probes, settings.temperature, settings.closest * by_paper, actions)
    counts = _paper_counts(contexts) if by_paper else contexts.of(suite)
    prepared = time.perf_counter()

    schedule = settings.size, settings.epochs, settings.batch, settings.learning_rate
    words, outputs = train_skipgram(counts[sample], *schedule, generator, progress)
    if not by_paper:  # finish as a new formula would, so that equal robustness gives equal vectors
        words = fit_vectors(counts, outputs)
    mean, transform = _whitening(words.astype(float), settings.whitening)
    encoding = Encoding(
        "stl2vec",
        suite,
        (words - mean) @ transform,
        Placement(contexts, outputs, mean, transform),
        {"seed": seed, "settings": asdict(settings)},
    )
    encoding.seconds.update(planning=prepared - began, embedding=time.perf_counter() - prepared)
    return encoding


def plan_with_retries(
    suite: Suite, settings: Stl2vecSettings, seed: int, progress: Progress = silent
) -> tuple[np.ndarray, np.ndarray]:
    """The states ``(formulas, trajectories, horizon + 1, states)``, and the actions that lead through them."""
    has_walls = suite.world.has_walls  # there a plan takes a search, and a start nearby may be in a collision
    count = settings.trajectories or (max(1, 16 // len(suite)) if has_walls else max(4, 256 // len(suite)))
    options: dict[str, Any] = {"solver": settings.solver, "retries": 0, "progress": progress}
    if settings.solver == "gradient":
        # Probes need variety more than the best plan, and the vectors must not depend on whether there is a GPU.
        options.update(tours=False, hops=0, device="cpu")
    plans = plan_suite(suite, starts=count, seed=seed, **options)
    states, actions, scores, origins = plans.states, plans.actions, plans.robustness, plans.states[:, :, 0].copy()
    generator = stream(seed, "embedding", 1)
    for _ in range(0 if has_walls else settings.retries):
        index, column = np.nonzero(scores <= 0)
        if not len(index):
            break
        offsets = generator.uniform(-1, 1, origins[index, column].shape)
        nearby = origins[index, column] + offsets * settings.retry_radius / np.sqrt(offsets.shape[1])
        again = plan_suite(suite.subset(index), start=nearby[:, None], seed=int(generator.integers(2**32)), **options)
        better = again.robustness[:, 0] > scores[index, column]
        states[index[better], column[better]] = again.states[better, 0]
        actions[index[better], column[better]] = again.actions[better, 0]
        scores[index[better], column[better]] = again.robustness[better, 0]
    return states, actions


def _paper_counts(contexts: Contexts) -> np.ndarray:
    suite, closest = contexts.suite, contexts.closest
    counts = np.zeros((len(suite), len(suite)))
    for own, trajectories in enumerate(contexts.score(suite).reshape(len(suite), -1, len(suite))):
        for scores in trajectories:
            counts[own] += context_counts(closest_groups(scores, scores[own], closest, own), len(suite))
    return counts


def _whitening(words: np.ndarray, power: float) -> tuple[np.ndarray, np.ndarray]:
    """A mean and a matrix that turn the vectors onto their principal axes and even out their spread."""
    size = words.shape[1]
    if power == 0:
        return np.zeros(size), np.eye(size)
    mean = words.mean(axis=0)
    variances, axes = np.linalg.eigh((words - mean).T @ (words - mean))
    # The floor stops a small suite's empty directions from being blown up.
    transform = (axes / np.maximum(variances, max(1e-4 * variances[-1], 1e-12)) ** (power / 2))[:, ::-1]
    spread = ((words - mean) @ transform).std()
    return mean, transform / spread if spread > 1e-3 * np.abs(transform).max() else np.eye(size)

"""Teaching the translator from labelled commands and corrections."""

import time
from collections.abc import Sequence
from typing import Any

from stl_gym.errors import StlGymError, require_whole
from stl_gym.files import PathLike, creating, require_new_file
from stl_gym.language.model.loading import load_network, save_network
from stl_gym.language.training.curriculum import train_stage
from stl_gym.language.training.fitting import Fitting
from stl_gym.language.training.labelled import read_labelled, training_pair
from stl_gym.language.translator import SHIPPED
from stl_gym.progress import Progress, silent
from stl_gym.settings import changed

_LEAST_SHOWINGS = 60  # of the labelled commands in all, so that a single correction is learned too
_LEAST_REPEATS = 4


def finetune(
    data: PathLike | Sequence[PathLike],
    out: PathLike,
    *,
    start: PathLike | None = None,
    base: str | None = None,
    repeats: int | None = None,
    synthetic: int = 500,
    seed: int = 0,
    progress: Progress = silent,
    **settings: Any,
) -> dict[str, Any]:
    """Train the shipped translator further, or the one in ``start``, and save the result as the new file ``out``.

    ``data`` names files of corrections or CSV tables. Each command is shown ``repeats`` times, among ``synthetic``
    ones that prevent forgetting. ``base`` is a folder that holds the base model, and ``settings`` change `Fitting`.

    Returns a summary: ``out``, the counts ``learned`` and ``skipped``, ``skipped_texts``, ``losses`` and
    ``seconds``.
    """
    began, fitting = time.perf_counter(), changed(Fitting(learning_rate=7e-4), settings)
    require_new_file(out)
    require_whole("synthetic", synthetic, least=0, most=200_000)
    commands = [each for file in (data if isinstance(data, list | tuple) else [data]) for each in read_labelled(file)]  # type: ignore[arg-type]
    found = [training_pair(command) for command in commands]
    pairs = [pair for pair in found if pair]
    skipped = [command.text for command, pair in zip(commands, found, strict=True) if not pair]
    if not pairs:
        raise StlGymError(
            "No command can be learned. Each must name the places and numbers of its formula, "
            "and the formula must be made of the translator's patterns."
        )
    repeats = max(_LEAST_REPEATS, min(_LEAST_SHOWINGS // len(pairs), 30)) if repeats is None else repeats
    require_whole("repeats", repeats, most=1000)
    network = load_network(start or SHIPPED, base)
    losses = train_stage(network, pairs * repeats, synthetic, fitting, seed, progress)
    with creating(out) as partial:
        save_network(network, partial)
    counts = {"learned": len(pairs), "skipped": len(skipped), "skipped_texts": skipped}
    return {"out": str(out), **counts, "losses": losses, "seconds": time.perf_counter() - began}

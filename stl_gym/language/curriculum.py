"""What the translator learns from: synthetic commands, mixed with labelled ones."""

from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any

from stl_gym.language.fitting import Fitting, fit
from stl_gym.language.network import Network
from stl_gym.language.shorthand import Pair
from stl_gym.language.synthesis import Example, Wording, unpunctuated
from stl_gym.progress import Progress, silent

WORDING = ("rules", "driver", "everyday")

_UNPUNCTUATED_EVERY = 3


def synthetic_pairs(
    count: int,
    seed: int,
    stage: int,
    files: Sequence[str] = WORDING,
    keep: Callable[[Example], bool] = lambda example: True,
) -> list[Pair]:
    """Commands that differ even with placeholders for their places. Each ``stage`` has a stream of its own."""
    seen: set[str] = set()

    def is_new(example: Example) -> bool:
        known = example.sentence.text in seen
        seen.add(example.sentence.text)
        return not known

    examples = filter(keep, filter(is_new, Wording(*files).examples("command", seed, 2, stage)))
    pairs = (example.pair for example in islice(examples, count))
    return [pair if number % _UNPUNCTUATED_EVERY else unpunctuated(pair) for number, pair in enumerate(pairs)]


def teach(
    network: Network,
    labelled: Sequence[Pair],
    synthetic: int,
    fitting: Fitting,
    seed: int = 0,
    progress: Progress = silent,
    **selection: Any,
) -> list[float]:
    """One more stage of training, on labelled pairs among new synthetic ones. Returns the losses."""
    pairs = [*labelled, *synthetic_pairs(synthetic, seed, len(network.history) - 1, **selection)]
    return fit(network, pairs, fitting, seed, progress)

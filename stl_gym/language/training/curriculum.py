"""What the translator learns from: synthetic commands, mixed with labelled ones."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any

from stl_gym.language.model.network import Network
from stl_gym.language.patterns.shorthand import Pair
from stl_gym.language.training.fitting import Fitting, fit
from stl_gym.language.training.synthesis import Example, Wording
from stl_gym.language.training.variation import varied
from stl_gym.progress import Progress, silent
from stl_gym.seeds import stream

WORDING = ("rules", "driver", "everyday", "routes", "duties", "errands", "driving")

_MOST_ALIKE = 4  # commands that differ only in their places


def synthetic_pairs(
    count: int,
    seed: int,
    stage: int,
    keep: Callable[[Example], bool] = lambda example: True,
) -> list[Pair]:
    """Commands and their shorthand. Each ``stage`` has a stream of its own."""
    seen: Counter[str] = Counter()

    def is_still_wanted(example: Example) -> bool:
        seen[example.sentence.text] += 1
        return seen[example.sentence.text] <= _MOST_ALIKE

    examples = filter(keep, filter(is_still_wanted, Wording(*WORDING).examples("command", seed, 2, stage)))
    return [example.pair for example in islice(examples, count)]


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
    stage = len(network.history)
    pairs = [*labelled, *synthetic_pairs(synthetic, seed, stage, **selection)]
    generator = stream(seed, "language", 4, stage)
    return fit(network, [(varied(source, generator), target) for source, target in pairs], fitting, seed, progress)

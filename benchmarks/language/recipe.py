"""The stages that make the shipped translator, and the branches that measure it. Each is kept as a file."""

from collections.abc import Callable, Sequence
from pathlib import Path

from benchmarks.language import withheld
from stl_gym.language.curriculum import WORDING, synthetic_pairs, teach
from stl_gym.language.fitting import Fitting, fit
from stl_gym.language.labelled import Labelled, training_pairs
from stl_gym.language.network import Network
from stl_gym.language.shorthand import vocabulary
from stl_gym.language.study_data import training_set
from stl_gym.progress import Progress

BASE, REVISION = "google/flan-t5-small", "0fc9ddf78a1e988dac52e2dac162b0ede4fd74ab"

RULES, EARLY, WIDE = 5000, 13_000, 12_000  # synthetic sentences in each of the first three stages
# The showings of each person's command, and the synthetic commands among them. Folds get less, to save time.
SHIPPED, FOLD, HELD_OUT = (4, 3000), (3, 300), (4, 500)
_EARLY = {"files": WORDING[:2], "keep": withheld.is_free}
_FAST, _GENTLE = Fitting(learning_rate=2e-3), Fitting(learning_rate=1e-3)


class Recipe:
    def __init__(self, folder: Path, seed: int, progress: Progress) -> None:
        self.folder, self.seed, self.progress = folder, seed, progress

    def _stage(self, name: str, start: Callable[[], Network], train: Callable[[Network], object]) -> Network:
        file = self.folder / f"{name}.safetensors"
        if not file.exists():
            train(network := start())
            network.save(file)
        return Network.load(file)

    def _teaching(self, commands: Sequence[Labelled], repeats: int, synthetic: int, fitting: Fitting, **selection):
        pairs = training_pairs(commands) * repeats
        return lambda network: teach(network, pairs, synthetic, fitting, self.seed, self.progress, **selection)

    def rules(self) -> Network:
        """The four rule classes alone. This is also the study's best method."""

        def train(network: Network) -> None:
            fit(network, [each.pair for each in training_set(RULES, self.seed)], _FAST, self.seed, self.progress)

        return self._stage("rules", lambda: Network(BASE, vocabulary(), 16, self.seed, REVISION), train)

    def early(self) -> Network:
        """What a driver says, less the withheld formulas and types."""
        return self._stage("withheld", self.rules, self._teaching([], 0, EARLY, _FAST, **_EARLY))

    def wide(self) -> Network:
        """All synthetic wording, and still no sentence by a person."""
        return self._stage("wide", self.early, self._teaching([], 0, WIDE, Fitting(learning_rate=1.5e-3)))

    def shipped(self, commands: Sequence[Labelled]) -> Network:
        return self._stage("translator", self.wide, self._teaching(commands, *SHIPPED, _GENTLE))

    def fold(self, number: int, commands: Sequence[Labelled]) -> Network:
        return self._stage(f"fold{number}", self.wide, self._teaching(commands, *FOLD, _GENTLE))

    def held_out(self, commands: Sequence[Labelled]) -> Network:
        return self._stage("held_out", self.early, self._teaching(commands, *HELD_OUT, _GENTLE, **_EARLY))

    def synthetic_sources(self) -> set[str]:
        """Every synthetic sentence that a fold is trained on."""
        pairs = [each.pair for each in training_set(RULES, self.seed)] + synthetic_pairs(EARLY, self.seed, 0, **_EARLY)
        pairs += synthetic_pairs(WIDE, self.seed, 1) + synthetic_pairs(FOLD[1], self.seed, 2)
        return {source for source, _ in pairs}

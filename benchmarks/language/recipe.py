"""The stages that make the shipped translator, and the branches that measure it. Each is kept as a file."""

from collections.abc import Callable, Sequence
from pathlib import Path

from benchmarks.language import withheld
from stl_gym.language.model.loading import load_network, new_network, save_network
from stl_gym.language.model.network import Network
from stl_gym.language.patterns.shorthand import vocabulary
from stl_gym.language.training.curriculum import synthetic_pairs, train_stage
from stl_gym.language.training.fitting import Fitting
from stl_gym.language.training.labelled import Labelled, training_pairs
from stl_gym.progress import Progress

BASE, REVISION = "sentence-transformers/all-MiniLM-L6-v2", "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
RANK = 32

# Synthetic commands: before people's, before them in the branch that withholds some patterns, and among them.
WIDE, NARROW, LAST = 130_000, 25_000, 3000
REPEATS = 6  # of each person's command
RUNS = 2  # of the last stage, whose weights are averaged
_FAST, _GENTLE = Fitting(batch=32, optimiser="soap"), Fitting(learning_rate=4e-4)


class Recipe:
    """Trains each stage from ``seed``, unless its file is in ``folder`` already. Each method returns the network."""

    def __init__(self, folder: Path, seed: int, progress: Progress) -> None:
        self.folder, self.seed, self.progress = folder, seed, progress

    def _stage(
        self,
        name: str,
        start: Callable[[], Network],
        commands: Sequence[Labelled],
        synthetic: int,
        run: int = 0,
        **selection,
    ) -> Network:
        file = self.folder / f"{name}.safetensors"
        if not file.exists():
            network, pairs = start(), training_pairs(commands) * REPEATS
            fitting = _GENTLE if commands else _FAST
            train_stage(network, pairs, synthetic, fitting, self.seed + run, self.progress, **selection)
            save_network(network, file)
        return load_network(file)

    def _averaged(self, name: str, commands: Sequence[Labelled]) -> Network:
        runs = [self._stage(f"{name}-{run}", self.wide, commands, LAST, run) for run in range(RUNS)]
        for key, weight in runs[0].trainable().items():
            weight.data = sum(run.trainable()[key].data for run in runs) / RUNS
        save_network(runs[0], file := self.folder / f"{name}.safetensors")
        return load_network(file)

    def untrained(self) -> Network:
        """The base encoder with a new LoRA adapter and decoder."""
        return new_network(BASE, vocabulary(), RANK, self.seed, REVISION)

    def wide(self) -> Network:
        """Synthetic commands, and no sentence by a person."""
        return self._stage("wide", self.untrained, [], WIDE)

    def narrow(self) -> Network:
        """The same, less the withheld formulas and types."""
        return self._stage("narrow", self.untrained, [], NARROW, keep=withheld.is_free)

    def shipped(self, commands: Sequence[Labelled]) -> Network:
        """`wide`, fine-tuned on ``commands`` several times, with the weights averaged."""
        return self._averaged("translator", commands)

    def fold(self, number: int, commands: Sequence[Labelled]) -> Network:
        """As `shipped`, on the training ``commands`` of fold ``number``."""
        return self._averaged(f"fold{number}", commands)

    def held_out(self, commands: Sequence[Labelled]) -> Network:
        """`narrow`, fine-tuned on ``commands`` and on synthetic ones that are not withheld."""
        return self._stage("held_out", self.narrow, commands, LAST, keep=withheld.is_free)

    def synthetic_sources(self) -> set[str]:
        """Every synthetic sentence that a fold is trained on."""
        pairs = synthetic_pairs(WIDE, self.seed, 0)
        pairs += [pair for run in range(RUNS) for pair in synthetic_pairs(LAST, self.seed + run, 1)]
        return {source for source, _ in pairs}

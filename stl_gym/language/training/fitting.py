"""Fine-tuning a network on pairs of source and target."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Literal

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from stl_gym.compiled.devices import Device, choose_device
from stl_gym.errors import JobError
from stl_gym.language.model.network import WIDTH, Network, seeded
from stl_gym.language.patterns.shorthand import Pair
from stl_gym.optim.soap import Soap
from stl_gym.progress import Progress, silent
from stl_gym.seeds import stream
from stl_gym.settings import Settings

_BATCHES_SORTED_TOGETHER = 16


@dataclass(frozen=True)
class Fitting(Settings):
    """The settings of fine-tuning.

    The learning rate warms up linearly over the first twentieth of the updates, and decays to 0 over the last two
    thirds. The optimiser is AdamW (Loshchilov and Hutter, arXiv 1711.05101) or SOAP (Vyas et al., arXiv
    2409.11321).
    """

    epochs: int = 1
    batch: int = 16
    learning_rate: float = 1.5e-3
    dropout: bool = False
    device: Device = "auto"
    optimiser: Literal["adamw", "soap"] = "adamw"  # SOAP learns a new network in fewer updates


def fit(
    network: Network, pairs: Sequence[Pair], settings: Fitting, seed: int = 0, progress: Progress = silent
) -> list[float]:
    """Train ``network`` in place on (source, target) ``pairs``, by teacher forcing.

    Returns each update's mean cross-entropy for a word.
    """
    generator, losses = stream(seed, "language", len(network.history)), []
    lengths = np.array([len(ids) for ids in network.tokenizer([source for source, _ in pairs]).input_ids])
    lengths += [len(target.split()) for _, target in pairs]
    batches = [rows for _ in range(settings.epochs) for rows in _batches(lengths, settings.batch, generator)]
    device = choose_device(settings.device, True)
    weights = list(network.to(device).train(settings.dropout).trainable().values())
    optimiser = _optimiser(weights, settings)
    with seeded(int(generator.integers(2**31)), device):
        for update, rows in enumerate(batches):
            progress("Fine-tuning", update, len(batches))
            share = (update + 0.5) / len(batches)
            optimiser.param_groups[0]["lr"] = settings.learning_rate * min(20 * share, 1, 1.5 * (1 - share))
            targets = [torch.tensor(network.target_ids(pairs[row][1])) for row in rows]
            wanted = pad_sequence(targets, batch_first=True, padding_value=-1).to(device)
            written = torch.nn.functional.pad(wanted[:, :-1].clamp(min=0), (1, 0))
            logits, _ = network(*network.encode([pairs[row][0] for row in rows]), written)
            loss = torch.nn.functional.cross_entropy(logits.transpose(1, 2), wanted, ignore_index=-1)
            if not loss.isfinite():
                raise JobError("The fine-tuning diverged. Lower the learning rate.")
            optimiser.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(weights, 1.0, foreach=True)
            optimiser.step()
            losses.append(loss.item())
    optimiser.zero_grad()
    network.eval().history.append({"pairs": len(pairs), "seed": seed, **asdict(settings)})
    progress("Fine-tuning", len(batches), len(batches))
    return losses


def _optimiser(weights: Sequence[torch.Tensor], settings: Fitting) -> torch.optim.Optimizer:
    if settings.optimiser == "soap":
        return Soap(weights, settings.learning_rate, widest=WIDTH, refresh_every=20)
    return torch.optim.AdamW(weights, betas=(0.9, 0.98), weight_decay=0.01, fused=True)


def _batches(lengths: np.ndarray, size: int, generator: np.random.Generator) -> list[np.ndarray]:
    """One epoch in random order, with like lengths together so that little is padding."""
    order, pool, batches = generator.permutation(len(lengths)), size * _BATCHES_SORTED_TOGETHER, []
    for first in range(0, len(order), pool):
        rows = order[first : first + pool]
        batches += np.array_split(rows[np.argsort(lengths[rows], kind="stable")], -(-len(rows) // size))
    return [batches[index] for index in generator.permutation(len(batches))]

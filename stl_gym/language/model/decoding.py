"""Batched, constrained beam search. Nothing penalises repetition, since formulas repeat their tokens."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import torch

from stl_gym.language.model.network import END, Network
from stl_gym.progress import Progress, silent

Allowed = Callable[[str, tuple[str, ...]], Collection[str]]  # from a source and the words so far to the next words

_SOURCES_A_BATCH = 48
_NEGLIGIBLE = 0.003  # of the best candidate's probability


class Candidate(NamedTuple):
    """One hypothesis of the beam search: its words without the end token, and their joint probability."""

    words: tuple[str, ...]
    probability: float  # not rescaled, so it falls when the model wanted a word that is not allowed


def decode(
    network: Network,
    sources: Sequence[str],
    allowed: Allowed | None = None,
    *,
    beams: int = 1,
    max_words: int = 100,
    progress: Progress = silent,
) -> list[list[Candidate]]:
    """Beam search of width ``beams`` (1 is greedy). Returns the candidates of each of ``sources``, best first.

    ``allowed`` restricts each next word. A candidate that does not end within ``max_words`` is left out.
    """
    distinct, found = sorted(set(sources), key=lambda source: (len(source), source)), dict[str, list[Candidate]]()
    for first in range(0, len(distinct), _SOURCES_A_BATCH):
        progress("Translating", first, len(distinct))
        found |= _search(network, distinct[first : first + _SOURCES_A_BATCH], allowed, beams, max_words)
    return [found[source] for source in sources]


@torch.no_grad()
def _search(
    network: Network, sources: Sequence[str], allowed: Allowed | None, beams: int, max_words: int
) -> dict[str, list[Candidate]]:
    (vectors, mask), cache = network.encode(sources), None
    written = mask.new_zeros(len(sources), 1)
    live = [(source, Candidate((), 1.0)) for source in sources]
    ended: dict[str, list[Candidate]] = {source: [] for source in sources}
    for _ in range(max_words + 1):
        logits, cache = network(vectors, mask, written, cache)
        options = {source: [(each, -1, 0) for each in ended[source]] for source, _ in live}
        for row, ((source, prefix), probs) in enumerate(zip(live, logits[:, -1].softmax(1).tolist(), strict=True)):
            words = network.words if allowed is None else allowed(source, prefix.words)
            options[source] += [
                (Candidate(prefix.words + (word,) * (word != END), prefix.probability * probs[number]), row, number)
                for number, word in enumerate(network.words)
                if word in words
            ]
        unfinished = []
        for source, choices in options.items():
            best = sorted(choices, key=lambda choice: -choice[0].probability)[:beams]
            kept = [choice for choice in best if choice[0].probability >= _NEGLIGIBLE * best[0][0].probability]
            ended[source] = [candidate for candidate, _, number in kept if not number]
            unfinished += [((source, candidate), row, number) for candidate, row, number in kept if number]
        if not unfinished:
            break
        live, rows, numbers = map(list, zip(*unfinished, strict=True))
        if rows != list(range(len(mask))):
            vectors, mask, written = vectors[rows], mask[rows], written[rows]
            if cache is not None:
                cache.reorder_cache(mask.new_tensor(rows))
        written = torch.cat([written, mask.new_tensor(numbers)[:, None]], 1)
    return ended

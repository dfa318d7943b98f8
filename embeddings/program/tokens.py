"""Read program vectors as tokens, one for each live leaf, with their relations: the input of a formula encoder."""

from typing import NamedTuple

import numpy as np

from stl_gym.embeddings import program_layout as layout

_ANCESTORS = 4
_OPERATORS = np.array([sign * kind for kind in (layout.OR, layout.EVENTUALLY, layout.UNTIL) for sign in (1, -1)])
TOKEN_FEATURES = 2 + 6 * 2 + 4 + 2 + _ANCESTORS * (len(_OPERATORS) + 3)
PAIR_FEATURES = len(_OPERATORS) + 3


class Tokens(NamedTuple):
    """The tokens of a batch lie end to end, so that none of the work goes into padding."""

    episodes: np.ndarray  # (tokens,)
    regions: np.ndarray  # (tokens,)
    features: np.ndarray  # (tokens, TOKEN_FEATURES)
    deadlines: np.ndarray  # (tokens, 2): in steps, with the other leaves and alone; infinite if there is none
    pairs: np.ndarray  # (2, pairs): every two tokens of one episode, both ways round
    relations: np.ndarray  # (pairs, PAIR_FEATURES): how the formula joins them


def read_tokens(vectors: np.ndarray, horizon: int, width: float) -> Tokens:
    """The tokens of program ``vectors`` ``(episodes, SIZE)``. ``horizon`` is the unit of time, ``width`` of margins."""
    nodes = vectors[:, : layout.LEAVES_FROM].reshape(len(vectors), layout.MOST_NODES, -1)
    leaves = vectors[:, layout.LEAVES_FROM :].reshape(len(vectors), layout.MOST_LEAVES, -1)
    episodes, rows = np.nonzero(abs(nodes[..., layout.OPERATOR]) == layout.INSIDE)
    progress = leaves[episodes, np.arange(len(episodes)) - episodes.searchsorted(episodes)]
    live = progress[:, layout.LIVE] > 0
    episodes, rows, progress = episodes[live], rows[live], progress[live]

    own, times = nodes[episodes, rows], progress[:, layout.OPENS :]
    steps = np.where(times > 0, times, np.inf)
    columns = [own[:, [layout.OPERATOR]], np.tanh(2 * progress[:, [layout.MARGIN]] / width)]
    columns += [2 * times.clip(0) / horizon, 2 * np.exp((1 - steps) / 2.5)]
    columns += [times[:, 2:] == layout.NOT_NEEDED, times[:, 4:] == layout.NOT_ENOUGH]
    below = rows
    for _ in range(_ANCESTORS):
        above = np.where(below < 0, -1, nodes[episodes, below, layout.PARENT]).astype(int)
        ancestor = nodes[episodes, above] * (above >= 0)[:, None]
        is_kept = (abs(ancestor[:, layout.OPERATOR]) == layout.UNTIL) & (below == above + 1)
        window = np.sqrt(4 * ancestor[:, [layout.FIRST, layout.LAST]] / horizon)
        columns += [ancestor[:, [layout.OPERATOR]] == _OPERATORS, window, is_kept[:, None]]
        below = above
    features = np.concatenate(columns, axis=1, dtype=np.float32)
    pairs = _pairs(episodes)
    relations = _relations(nodes, episodes[pairs[0]], rows[pairs])
    return Tokens(episodes, own[:, layout.REGION].astype(int), features, steps[:, [2, 4]], pairs, relations)


def _pairs(episodes: np.ndarray) -> np.ndarray:
    starts = episodes.searchsorted(episodes)
    others = episodes.searchsorted(episodes, "right") - starts - 1
    first = np.repeat(np.arange(len(episodes)), others)
    second = starts[first] + np.arange(len(first)) - first.searchsorted(first)
    return np.stack([first, second + (second >= first)])


def _relations(nodes: np.ndarray, episodes: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The lowest operator above both leaves, whether it is the root, and whether each leaf is right below it."""
    earlier, common = rows.min(axis=0), rows.max(axis=0)
    while len(climbing := np.flatnonzero(common > earlier)):
        common[climbing] = nodes[episodes[climbing], common[climbing], layout.PARENT]
    operators = nodes[episodes, common, layout.OPERATOR]
    is_child = nodes[episodes, rows, layout.PARENT] == common
    return np.column_stack([operators[:, None] == _OPERATORS, common == 0, *is_child]).astype(np.float32)

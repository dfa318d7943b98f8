"""One formula with its gradient, over batch sizes and lengths, against the fastest of stlcg++ and stljax."""

from itertools import product

import numpy as np

import stl_gym
from benchmarks.speed import forms
from benchmarks.speed.peers import Stlcgpp, Stljax
from benchmarks.speed.report import Ratio, Seconds, Table, against
from benchmarks.speed.threads import best_threads, by_threads

MOST_BYTES, MOST_SECONDS = 6e9, 5.0
_BYTES_A_CELL = 32  # about eight float32 arrays are alive at once
_BYTES_TO_COMPILE_A_CELL = 200  # XLA folds the masks of stljax's until as constants
_CELLS_THAT_NEED_ALL_THREADS = 1e7


def run(quick):
    peers = [Stlcgpp(), Stljax(), Stljax(recurrent=True)]
    sizes = [(64, 21)] if quick else list(product((1, 64, 4096), (21, 128, 512)))
    rows = []
    for until in (False, True):
        measured = {peer.name: [] for peer in peers}
        # The smallest go first, since they foretell the others' times.
        ordered = sorted(sizes, key=lambda size: cells(peers[0], until, *size))
        found = {size: compare(peers, until, *size, measured, quick) for size in ordered}
        rows += [found[size] for size in sizes]
    yield Table(
        "One formula, smooth, with gradient",
        ["Formula", "Batch × steps", "NumPy", "torch", *measured, "Ratio, torch", "Ratio, NumPy", "Target"],
        rows,
        "Ratios are to the fastest peer that ran, and the target is judged on the NumPy form. Values and gradients "
        f"agree. A peer is skipped where it would need over {MOST_BYTES / 1e9:.0f} GB, by the size of its arrays, or "
        f"over {MOST_SECONDS:.0f} s a call, by its times at smaller sizes.",
    )


def compare(peers, until, batch, length, measured, quick):
    """One row. ``measured`` gathers each peer's cells and seconds."""
    text = f"!(p > 0) U[0,{length // 2}] q > 0" if until else f"F[0,{length // 2}] G[0,{length // 4}] p > 0"
    engine = stl_gym.Engine([text], ["p", "q"] if until else ["p"])
    states = np.random.default_rng(0).standard_normal((1, batch, length, len(engine.signals)), np.float32)
    calls, shown = forms.own(engine, states), {}
    for peer in peers:
        shown[peer.name] = reason_to_skip(peer, until, batch, length, measured[peer.name])
        if not shown[peer.name]:
            call, small = peer.own(engine, states, forms.BETA), _is_small(peer, until, batch, length)
            calls |= by_threads(peer.name, call) if small else {(peer.name, 0): call}
    seconds = forms.checked_race(f"{text}, {batch} × {length}", calls, quick)
    ran = [peer for peer in peers if not shown[peer.name]]
    for peer in ran:
        shown[peer.name] = Seconds(best_threads(seconds, peer.name)[0])
        measured[peer.name].append((cells(peer, until, batch, length), shown[peer.name]))
    row = [f"`{text}`", f"{batch:,} × {length}", Seconds(seconds["NumPy"]), Seconds(seconds["torch"]), *shown.values()]
    if not ran:
        return [*row, None, None, "no peer ran"]
    fastest = min(shown[peer.name] for peer in ran)
    return [*row, Ratio(fastest / seconds["torch"]), *against(seconds["NumPy"], fastest, 2)]


def cells(peer, until, batch, length):
    """The size of a peer's largest array, which its time and memory follow."""
    window = length // 2 + 1
    column = window if peer.suffix == "Recurrent" else length + window
    return batch * length * column * (window if until else 1)


def reason_to_skip(peer, until, batch, length, measured):
    size = cells(peer, until, batch, length)
    memory = _BYTES_A_CELL * size
    if until and peer.name == "stljax":
        memory += _BYTES_TO_COMPILE_A_CELL * size / batch
    if memory > MOST_BYTES:
        return f"skipped: about {memory / 1e9:,.0f} GB"
    # The best rate so far, because a small size mostly measures overhead.
    estimate = min((size * seconds / earlier for earlier, seconds in measured), default=0)
    return f"skipped: about {estimate:,.0f} s" if estimate > MOST_SECONDS else None


def _is_small(peer, until, batch, length):
    return isinstance(peer, Stlcgpp) and cells(peer, until, batch, length) < _CELLS_THAT_NEED_ALL_THREADS

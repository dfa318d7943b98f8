"""torch is often quicker on small tensors with one thread, so a peer built on it is tried both ways."""

from functools import partial

import torch


def by_threads(name, call):
    """The call on one thread and on torch's default number, under the keys ``(name, threads)``."""
    return {(name, count): partial(_on_threads, count, call) for count in sorted({1, torch.get_num_threads()})}


def best_threads(seconds, name):
    """The least time among the keys of `by_threads`, and its number of threads."""
    return min((value, key[1]) for key, value in seconds.items() if key[0] == name)


def _on_threads(count, call):
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        return call()
    finally:
        torch.set_num_threads(before)

"""Medians of repeats, with the contenders taking turns so that a machine's drift falls on all alike."""

import gc
import time
from functools import partial
from statistics import median

_LEAST_SECONDS = 0.03  # a quicker call is repeated until the clock has this much to measure
_SLOW_SECONDS, _SLOW_ROUNDS = 0.5, 3
_PAUSE_SECONDS = 0.01  # idle OpenMP workers spin for a while, and would take the next contender's cores


def settle():
    """Keep the objects of earlier work out of the garbage collections that later work pays for."""
    gc.collect()
    gc.freeze()


def timed(call):
    """The seconds of one call, and its result."""
    began = time.perf_counter()
    result = call()
    return time.perf_counter() - began, result


def seconds_a_call(call):
    calls, began = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - began) < _LEAST_SECONDS or not calls:
        call()
        calls += 1
    return elapsed / calls


def take_turns(measures, quick, rounds=7):
    """The median of each of some named functions that return seconds."""
    samples = {name: [] for name in measures}
    for turn in range(1 if quick else rounds):
        for name, measure in measures.items():
            if turn < _SLOW_ROUNDS or min(samples[name]) < _SLOW_SECONDS:
                time.sleep(_PAUSE_SECONDS)
                samples[name].append(measure())
    return {name: median(values) for name, values in samples.items()}


def race(calls, quick):
    """The median seconds of each of some named calls, which must be warm already."""
    return take_turns({name: partial(seconds_a_call, call) for name, call in calls.items()}, quick)

"""The parts of tasks. Each has a formula's text for the planner, and a plain check of a `Drive` for the judge.

Goals count at samples and by the centre. Bans hold on the whole path, with the radius. Triggers go by the centre.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from benchmarks.missions.judge import TOLERANCE, Drive


class Duty(NamedTuple):
    text: str
    is_done: Callable[[Drive], bool]


def eventually(holds):
    """For each sample, whether something holds then or later."""
    return np.logical_or.accumulate(holds[::-1])[::-1]


def visit(region, window=None, stay=0):
    """Be in a region, at a step within ``window``, and for ``stay`` steps more."""

    def is_done(drive):
        inside = drive.inside(region)
        first, last = window or (0, len(inside))
        return any(inside[t : t + stay + 1].sum() > stay for t in range(first, last + 1))

    bounds = f"[{window[0]},{window[1]}]" if window else ""
    return Duty(f"F{bounds} G[0,{stay}] {region}" if stay else f"F{bounds} {region}", is_done)


def in_order(regions):
    def is_done(drive):
        rest = True
        for region in reversed(regions):
            rest = eventually(drive.inside(region) & rest)
        return rest[0]

    return Duty(" & ".join(f"F ({region}" for region in regions) + ")" * len(regions), is_done)


def avoid(region):
    return Duty(f"G !{region}", lambda drive: not drive.crosses(region, drive.radius).any())


def key_before_door(key, door):
    def is_done(drive):
        held = drive.inside(key)
        return held.any() and not drive.crosses(door, drive.radius)[: held.argmax()].any()

    return Duty(f"!{door} U {key}", is_done)


def patrol(region, until, period):
    def is_done(drive):
        inside = drive.inside(region)
        return all(inside[t : t + period + 1].any() for t in range(until + 1))

    return Duty(f"G[0,{until}] F[0,{period}] {region}", is_done)


def respond(trigger, region, within):
    """A duty that is still open at the end fails."""

    def is_done(drive):
        called, answered = drive.inside(trigger), drive.inside(region)
        called[1:] |= drive.crosses(trigger) & ~called[:-1]
        return all(answered[t : t + within + 1].any() for t in np.flatnonzero(called))

    return Duty(f"G ({trigger} -> F[0,{within}] {region})", is_done)


def slow_in(zone, signals, most):
    """A signal keeps its value through a step, so it must be small on each step that touches the zone."""

    def is_done(drive):
        touches = np.append(drive.crosses(zone), drive.inside(zone)[-1])
        sizes = [abs(drive.signals[name]) for name in signals]
        return all((size[touches[: len(size)]] <= most + TOLERANCE).all() for size in sizes)

    return Duty(f"G ({zone} -> {' & '.join(f'abs({name}) <= {most}' for name in signals)})", is_done)


def either(*duties):
    return Duty(" | ".join(f"({duty.text})" for duty in duties), lambda drive: any(d.is_done(drive) for d in duties))

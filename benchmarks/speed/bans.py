"""What it costs to judge a ban on the whole path, beside the samples alone."""

from functools import partial

import numpy as np

import stl_gym
from benchmarks.speed.report import Ratio, Table, verdict
from benchmarks.speed.timing import race

SHAPES = {
    "box": stl_gym.Box(2, 3, 2, 3),
    "disc": stl_gym.Disc(2, 2, 1),
    "pentagon": stl_gym.Polygon(((0, 0), (2, 0), (3, 1), (1, 3), (-1, 1))),
    **{f"w{k}": stl_gym.Box(k, k + 0.5, k / 2, k + 1) for k in range(10)},
}
BANS = {
    **{name: f"G !{name}" for name in ("box", "disc", "pentagon")},
    "until": "!box Ux w1",
    "ten walls": f"G !({' | '.join(f'w{k}' for k in range(10))})",
}
SIZES, LIMIT = ((1, 21), (1024, 21), (256, 200)), 3


def run(quick):
    regions, rows = {name: shape.inside() for name, shape in SHAPES.items()}, []
    for name, text in BANS.items():
        engines, ratios = {rules: stl_gym.Engine([text], "xy", regions, rules) for rules in ("sampled", "strict")}, []
        for size in SIZES:
            traces = np.random.default_rng(0).normal(0, 0.4, (*size, 2)).cumsum(axis=1)
            for method, beta in (("robustness", None), ("gradient", 5.0)):
                calls = {rules: partial(getattr(engine, method), traces, 0, beta) for rules, engine in engines.items()}
                for call in calls.values():
                    call()
                seconds = race(calls, quick)
                ratios.append(Ratio(seconds["strict"] / seconds["sampled"]))
        rows.append([name, *ratios, verdict(f"at most {LIMIT}×", max(ratios) <= LIMIT)])
    columns = [f"{count:,} × {samples}, {kind}" for count, samples in SIZES for kind in ("exact", "gradient")]
    yield Table("A strict ban, in units of a sampled one", ["Ban", *columns, "Target"], rows, "")

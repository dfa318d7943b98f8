"""One trace of a million samples, against RTAMT's offline discrete-time monitor."""

import numpy as np

import stl_gym
from benchmarks.speed.checks import require_same
from benchmarks.speed.report import Ratio, Seconds, Table, against
from benchmarks.speed.timing import race
from benchmarks.trust.rtamt_peer import prepared

# Each formula in both syntaxes, and the samples that RTAMT gets for each window. Its time for a sample grows with
# the window (for until, with its square), so it gets a prefix wherever a million would take over about 8 s.
FORMULAS = [
    ("G F[0,{}] p > 0", "always(eventually[0:{}](p > 0))", {10: 10**6, 100: 10**6, 1000: 50_000, 10_000: 20_000}),
    (
        "G (p > 0 Ux[0,{}] q > 0)",
        "always((p > 0) until[0:{}] (q > 0))",
        {10: 30_000, 100: 1000, 1000: 0, 10_000: 0},
    ),
]


def run(quick):
    length, rows = 20_000 if quick else 10**6, []
    for ours, theirs, prefixes in FORMULAS:
        first = None
        for window, prefix in list(prefixes.items())[: 2 if quick else None]:
            prefix = min(prefix // 5 if quick else prefix, length)
            text = ours.format(window)
            seconds = compare(text, theirs.format(window), length, prefix, quick)
            first = first or seconds["stl-gym"]
            row = [f"`{text}`", Seconds(seconds["stl-gym"]), Ratio(seconds["stl-gym"] / first)]
            if prefix:
                scaled = seconds["RTAMT"] * length / prefix
                how = "whole trace" if prefix == length else f"scaled from {prefix:,} samples"
                rows.append([*row, Seconds(scaled), how, *against(seconds["stl-gym"], scaled, 30)])
            else:
                rows.append([*row, None, "skipped: even a prefix takes minutes", None, None])
    yield Table(
        f"One trace of {length:,} samples, exact",
        ["Formula", "stl-gym", "Growth with the window", "RTAMT", "RTAMT timed on", "Ratio", "Target"],
        rows,
        "The values agree on the samples that RTAMT gets. Parsing, and making RTAMT's lists, are not timed. "
        "RTAMT also returns the robustness at every later step, which for these formulas both must compute.",
    )


def compare(text, peer_text, length, prefix, quick):
    engine = stl_gym.Engine([text], ["p", "q"])
    whole = trace(length)
    calls = {"stl-gym": lambda: engine.robustness(whole)}
    calls["stl-gym"]()
    if prefix:
        part = trace(prefix)
        calls["RTAMT"] = prepared(peer_text, {"p": part[:, 0], "q": part[:, 1]})
        require_same(f"{text}, RTAMT", calls["RTAMT"](), engine.robustness(part)[0], tolerance=1e-12)
    return race(calls, quick)


def trace(length):
    """Noise that ends on a peak. RTAMT cuts a window at the end and stl-gym excuses it, which is then the same."""
    samples = np.random.default_rng(0).standard_normal((length, 2))
    samples[-1] = 100
    return samples

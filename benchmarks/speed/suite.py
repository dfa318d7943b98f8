"""The paper's 369 formulas, against stlcg++ and stljax."""

from benchmarks.speed import forms
from benchmarks.speed.peers import Stlcgpp, Stljax
from benchmarks.speed.report import Ratio, Seconds, Table, against
from benchmarks.speed.threads import best_threads, by_threads
from benchmarks.speed.workloads import paper_suite, trajectories


def run(quick):
    suite = paper_suite(6 if quick else 369)
    size, stlcgpp, stljax, rows = len(suite), Stlcgpp(), Stljax(), []
    own, shared = trajectories(suite.world, size, 3), trajectories(suite.world, size)
    works = {
        f"{size} formulas × 3 own trajectories, smooth, with gradient": lambda by: by.own(suite, own, forms.BETA),
        f"{size} formulas × {size} trajectories, exact": lambda by: by.every(suite, shared),
    }
    for work, prepare in works.items():
        calls = prepare(forms) | by_threads(stlcgpp.name, prepare(stlcgpp)) | {stljax.name: prepare(stljax)}
        seconds = forms.checked_race(work, calls, quick)
        ours, (best, threads) = [Seconds(seconds["NumPy"]), Seconds(seconds["torch"])], best_threads(seconds, "stlcg++")
        for peer, theirs, target in (f"stlcg++ (threads: {threads})", best, 200), ("stljax", seconds["stljax"], 5):
            rows.append(
                [work, *ours, peer, Seconds(theirs), Ratio(theirs / ours[1]), *against(ours[0], theirs, target)]
            )
    yield Table(
        "Robustness of a suite",
        ["Work", "NumPy", "torch", "Peer", "Peer's time", "Ratio, torch", "Ratio, NumPy", "Target"],
        rows,
        "All get float32 states. stlcg++ uses `vmap` over the trajectories; stljax also has one warm `jit` over all "
        "formulas. Values and gradients agree. The target is judged on the NumPy form.",
    )

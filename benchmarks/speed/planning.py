"""Planning a whole suite, against IPOPT one formula at a time."""

from functools import partial
from statistics import median

import stl_gym
from benchmarks.speed.report import Ratio, Seconds, Table, verdict
from benchmarks.speed.timing import timed
from benchmarks.speed.workloads import paper_suite

TARGET, LEAST_MEAN = 100, 0.495


def run(quick):
    suite = paper_suite(6 if quick else 369)
    plan = partial(stl_gym.plan, suite)
    plan()
    stl_gym.plan(suite[0], solver="ipopt")
    # IPOPT's one pass is already a sum over many solves, so it goes once, between the planner's repeats.
    repeats = 1 if quick else 3
    runs = [timed(plan) for _ in range(repeats)]
    theirs, peer_plans = timed(partial(plan, solver="ipopt"))
    runs += [timed(plan) for _ in range(repeats)]
    ours, plans = median(seconds for seconds, _ in runs), runs[0][1]
    met = theirs / ours >= TARGET and plans.mean_robustness >= LEAST_MEAN

    def scores(found):
        return [round(found.mean_robustness, 4), f"{found.share_satisfied:.1%}"]

    target = verdict(f"{TARGET}× at a mean of {LEAST_MEAN}", met)
    yield Table(
        f"Planning {len(suite)} formulas",
        ["Solver", "Time", "Mean robustness", "Satisfied", "Ratio", "Target"],
        [
            ["stl-gym", Seconds(ours), *scores(plans), Ratio(theirs / ours), target],
            ["IPOPT, one by one", Seconds(theirs), *scores(peer_plans), None, None],
        ],
        "Both plan from the same starts and are scored by exact robustness, whose best is 0.5. "
        "IPOPT's time includes building each problem in CasADi.",
    )

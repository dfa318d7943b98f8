"""The monitor and `check` beside SENTIL, mstlo and Reelay, and what `StlReward` adds to a step.

The peers give the value of `p > 1 -> F[0,w] q > 1` once its window has passed; Reelay has only past operators, so it
gets the same with a delay. Every contender's answer is the least of those values, which is the monitor's upper bound
for the formula under a G. Times are CPU time, the best of several turns.
"""

import math
import time
from functools import partial

import gymnasium as gym
import mstlo_python as mstlo
import numpy as np
import reelay
import sentil

import stl_gym
from benchmarks.speed.checks import require_same
from benchmarks.speed.report import Ratio, Seconds, Table, against, verdict

BODY = "(p > 1) -> F[0,{}] (q > 1)"
PEERS = "SENTIL", "mstlo", "Reelay"
STEP_LIMIT, BLOCK_TARGET, REWARD_LIMIT = 3, 4, 1 / 3
SLOW = 0.5  # seconds; a contender that takes longer gets one turn
SHAPES = [
    "G (p > 1 -> F[0,{w}] q > 1)",
    "G (p > 1 -> G[0,{w}] q > -9)",
    "G (p > 1 -> q > -9 U[0,{w}] q > 1)",
    "G (p > 1 -> F[0,{w}] G[0,{w}] q > -9)",
    "G (p > 1 -> once[0,{w}] q > 1)",
    "G (p > 1 -> F[0,{w} ms] q > 1)",
    "G (p > 1 -> F[0,{w}] (q > 1 & F[0,5] p > 1))",
]


def best_seconds(makers, turns):
    """Each maker prepares a call, which alone is timed. Returns the least times, and the calls' results."""
    seconds, results = dict.fromkeys(makers, math.inf), {}
    for turn in range(turns):
        for name, make in makers.items():
            if not turn or seconds[name] < SLOW or name not in PEERS:
                call, began = make(), time.process_time()
                results[name] = call()
                seconds[name] = min(seconds[name], time.process_time() - began)
    return seconds, results


def require_equal(answers):
    for name, answer in answers.items():
        require_same(f"{name}, the least value", answer, next(iter(answers.values())), 1e-9)


def signals(samples):
    return dict(zip("pq", np.random.default_rng(0).normal(size=(2, samples)), strict=True))


def as_states(columns):
    return [{"p": p, "q": q} for p, q in zip(*(column.tolist() for column in columns.values()), strict=True)]


def sentil_text(width):
    return f"(p > 1) implies eventually[0,{width}] (q > 1)"


def mstlo_monitor(width):
    return mstlo.Monitor(mstlo.parse_formula(BODY.format(width)), semantics="DelayedQuantitative")


def stepping(width, states):
    """For each contender, a maker of a call that steps through the states; and how to read what a step gives."""
    stamps = list(map(float, range(len(states))))

    def ours():
        step = stl_gym.Monitor(f"G ({BODY.format(width)})").step
        return lambda keep: [keep(step(state)) for _, state in zip(stamps, states, strict=True)]

    def with_sentil():
        update = sentil.OnlineMonitor(sentil_text(width)).update
        return lambda keep: [keep(update(stamp, state)) for stamp, state in zip(stamps, states, strict=True)]

    def with_mstlo():
        update = mstlo_monitor(width).update
        pairs = zip(stamps, states, strict=True)
        return lambda keep: [keep((update("p", x["p"], stamp), update("q", x["q"], stamp))) for stamp, x in pairs]

    def with_reelay():
        pattern = f"(once[{width}:{width}] {{p > 1}}) -> (once[:{width}] {{q > 1}})"
        update = reelay.discrete_timed_monitor(pattern, semantics="robustness", condense=False).update
        return lambda keep: [keep(update(state)) for _, state in zip(stamps, states, strict=True)]

    return {
        "stl-gym": (ours, lambda status: status.upper),
        "SENTIL": (with_sentil, lambda result: result.value if result.resolved else math.inf),
        "mstlo": (with_mstlo, lambda outputs: least(outputs, len(states) - width)),
        "Reelay": (with_reelay, lambda result: result["value"]),
    }


def least(outputs, finished):
    return min((value for each in outputs for at, value in each.verdicts() if at < finished), default=math.inf)


def steps(quick):
    rows = []
    for width in (20, 1000) if quick else (20, 1000, 20_000):
        states = as_states(signals(width + (2000 if quick else 20_000)))
        contenders = stepping(width, states)
        require_equal({name: min(make()(read)[width:]) for name, (make, read) in contenders.items()})
        makers = {name: lambda make=make: partial(make(), id) for name, (make, _) in contenders.items()}
        seconds = best_seconds(makers, 3 if quick else 15)[0]
        ratio, times = Ratio(seconds["stl-gym"] / seconds["SENTIL"]), [x / len(states) for x in seconds.values()]
        rows.append([f"{width:,}", *map(Seconds, times), ratio, verdict(f"at most {STEP_LIMIT}×", ratio <= STEP_LIMIT)])
    return Table("One step from Python", ["Window", "stl-gym", *PEERS, "Of SENTIL's", "Target"], rows)


def whole_traces(width, columns):
    """Makers of calls that start from arrays, and give the least value."""
    samples = len(columns["p"])
    finished, stamps = samples - width, np.arange(samples, dtype=float)
    text, states = f"G[0,{finished - 1}] ({BODY.format(width)})", np.column_stack(list(columns.values()))
    formula = sentil.Formula.parse(f"always[0,{finished - 1}] ({sentil_text(width)})")

    def fed():
        monitor = stl_gym.Monitor(f"G ({BODY.format(width)})")
        return lambda: monitor.feed(columns).upper

    def with_mstlo():
        monitor = mstlo_monitor(width)
        batch = {name: list(zip(column.tolist(), stamps.tolist(), strict=True)) for name, column in columns.items()}
        return lambda: least([monitor.update_batch(batch)], finished)

    def with_reelay():
        make, read = stepping(width, as_states(columns))["Reelay"]
        return lambda: min(make()(read)[width:])

    def signal():
        values = sentil.Formula.parse(sentil_text(width)).robustness_signal(sentil.Trace(stamps, columns))
        return np.min(values[:finished])

    return {
        "check": lambda: lambda: stl_gym.check(text, columns).robustness,
        "Engine": lambda: lambda: stl_gym.Engine([text], ["p", "q"]).robustness(states, 0),
        "feed": fed,
        "SENTIL": lambda: lambda: formula.robustness(sentil.Trace(stamps, columns)),
        "SENTIL's signal": lambda: signal,
        "mstlo": with_mstlo,
        "Reelay": with_reelay,
    }


def blocks(quick):
    rows, samples = [], 50_000 if quick else 10**6
    for width in (20, 1000):
        seconds, answers = best_seconds(whole_traces(width, signals(samples)), 3 if quick else 9)
        require_equal(answers)
        seconds["SENTIL"] = min(seconds["SENTIL"], seconds.pop("SENTIL's signal"))
        theirs = [seconds[name] for name in PEERS]
        for name in ("check", "Engine", "feed"):
            times = map(Seconds, [seconds[name], *theirs])
            rows.append([f"{width:,}", f"`{name}`", *times, *against(seconds[name], min(theirs), BLOCK_TARGET)])
    note = "SENTIL gets the quicker of its two offline calls. Reelay takes no blocks, so it steps."
    return Table(
        f"{samples:,} samples, from arrays", ["Window", "Call", "stl-gym", *PEERS, "Ratio", "Target"], rows, note
    )


def shapes(quick):
    rows, widths = [], (20, 1000, 100_000)
    for shape in SHAPES:
        is_general = shape is SHAPES[-1]
        states = as_states(signals(2000 if quick or is_general else 120_000))
        stamps = [step / 1000 if "ms" in shape else None for step in range(len(states))]

        def make(width, shape=shape, states=states, stamps=stamps):
            step = stl_gym.Monitor(shape.format(w=width)).step
            return lambda: sum(map(len, map(step, states, stamps)))

        seconds = best_seconds({width: partial(make, width) for width in widths[: 3 - is_general]}, 3)[0]
        cells = [Seconds(seconds[width] / len(states)) if width in seconds else "" for width in widths]
        rows.append([f"`{shape.format(w='w')}`", *cells])
    note = "The last but one runs on time stamps, and the last on the general path."
    return Table("A step of other formulas", ["Formula", *(f"w = {width:,}" for width in widths)], rows, note)


def rewards(quick):
    def make(reward):
        env, action = gym.make("Pendulum-v1"), np.ones(1, np.float32)
        if reward:
            env = stl_gym.StlReward(env, "F G[0,20] up > 0.95", lambda seen: {"up": seen[0]}, reward)

        def play():
            for _ in range(5):
                env.reset(seed=0)
                for _ in range(200):
                    env.step(action)

        return play

    seconds = best_seconds({kind: partial(make, kind) for kind in (None, "terminal", "dense")}, 5 if quick else 40)[0]
    bare, rows = seconds.pop(None), []
    for kind, wrapped in seconds.items():
        added = wrapped / bare - 1
        times = Seconds(bare / 1000), Seconds(wrapped / 1000)
        rows.append([kind, *times, f"{added:.0%}", verdict("under a third", added < REWARD_LIMIT)])
    return Table("`StlReward` on Pendulum-v1", ["Reward", "Bare step", "Wrapped", "Added", "Target"], rows)


def run(quick):
    for table in (steps, blocks, shapes, rewards):
        yield table(quick)

"""Training's throughput, and the whole of ``stl-gym train``, against the paper's stack."""

import json
from functools import partial

import stl_gym
from benchmarks.speed.paper_stack import PaperStack
from benchmarks.speed.processes import STL_GYM, launch
from benchmarks.speed.report import Rate, Ratio, Seconds, Table, against, verdict
from benchmarks.speed.threads import best_threads, by_threads
from benchmarks.speed.timing import seconds_a_call, take_turns
from benchmarks.speed.workloads import paper_suite
from stl_gym.embeddings.encoding import load_encoding

EPOCHS, LEAST_MEAN = 20, 0.49


def seconds_an_update(updates, starts):
    """Of `stl_gym.train`, with the optimiser's step, but without validation."""
    run = stl_gym.train(encoding=load_encoding("stl2vec"), updates=updates, starts=starts, validations=1, device="cpu")
    return 369 * starts / run.summary()["rollouts_per_second"]


def run(quick):
    suite = paper_suite(40 if quick else 369)
    stack = PaperStack(suite, load_encoding("stl2vec").encode(suite))
    stack.check()
    stack.epoch()
    stl_gym.train(paper_suite(4), updates=1)  # compiles every stage, for this process and for the command's
    epochs = by_threads("stack", stack.epoch)
    measures = {key: partial(seconds_a_call, epoch) for key, epoch in epochs.items()}
    for starts in (1, 2):
        measures["stl-gym", starts] = partial(seconds_an_update, updates=10 if quick else 50, starts=starts)
    seconds = take_turns(measures, quick)
    epoch, threads = best_threads(seconds, "stack")
    theirs, rows = epoch / stack.rollouts_an_epoch, []
    for starts in (1, 2):
        ours = seconds["stl-gym", starts] / (369 * starts)
        rows.append([f"369 × {starts}", Rate(1 / ours), Rate(1 / theirs), *against(ours, theirs, 50)])
    yield Table(
        "Training rollouts a second, with the update",
        ["Specifications × starts an update", "stl-gym", "The paper's stack", "Ratio", "Target"],
        rows,
        "The paper's stack is a 2×32 `nn.LSTM` stepped in Python, stlcg++ and Adam, with 8 specifications × 3 starts "
        f"an update, on its best number of threads ({threads}). Its states, robustness and gradient agree with ours.",
    )
    yield whole_command(EPOCHS * 369 * 3 * theirs, quick)


def whole_command(allowed, quick):
    shortened = ["--updates", "10", "--encoding", "one_hot"] if quick else []
    process = launch([*STL_GYM, "train", "--json", "--device", "cpu", *shortened])
    summary = json.loads(process.output)
    mean, satisfied = summary["mean_robustness"], summary["satisfied"]
    met = process.seconds <= allowed and mean >= LEAST_MEAN and satisfied == 1
    parts = {name: summary["seconds"][name] for name in ("planning", "embedding", "training")}
    parts["imports, validation, evaluation and pictures"] = process.seconds - sum(parts.values())
    ours = [Seconds(process.seconds), round(mean, 4), f"{satisfied:.2%}", f"{process.peak_bytes / 1e6:,.0f} MB"]
    target = verdict(f"1× at a mean of {LEAST_MEAN}, all satisfied", met)
    return Table(
        f"All of `{' '.join(['stl-gym train', *shortened])}`",
        ["Wall time", "Mean", "Satisfied", "Peak memory", f"{EPOCHS} epochs of the paper's stack", "Ratio", "Target"],
        [[*ours, Seconds(allowed), Ratio(allowed / process.seconds), target]],
        "One run in a new process, with compiled code cached: "
        f"{'; '.join(f'{name} {seconds:.1f} s' for name, seconds in parts.items())}. "
        "The stack's time on the 369 is scaled from the single epochs timed above.",
    )

"""The sections that count solved missions. Each takes the command's options and yields tables."""

import json
import subprocess
import sys
from dataclasses import replace
from statistics import median

from benchmarks.missions import cases, flatworld
from benchmarks.missions.generator import mission
from benchmarks.missions.judge import VEHICLES
from benchmarks.missions.trials import Trial, attempt, peak_memory, tally, warm_up
from benchmarks.speed.report import Ratio, Table

_IN_ANOTHER_CHECKOUT = """
import json, sys, time, stl_gym
scene, formula, seeds = json.load(sys.stdin)
scene["regions"] = {name: stl_gym.Disc(*shape["disc"]) for name, shape in scene["regions"].items()}
scene["start"] = {name: (value, value) for name, value in scene["start"].items()}
for name, meaning in scene.pop("predicates").items():
    formula = formula.replace(name, f"({meaning})")
results = []
for seed in [0, *range(seeds)]:
    world, began = stl_gym.World(**scene), time.perf_counter()
    plan = stl_gym.plan(formula, world, seed=seed)
    results.append([time.perf_counter() - began, plan.controls.tolist(), bool(plan.satisfied)])
print(json.dumps(results[1:]))
"""


def _family(mission):
    return mission.family


def _vehicle(mission):
    return mission.scene["dynamics"]


def _on_seeds(missions, options):
    warm_up()
    pairs = ((each, seed) for each in missions for seed in range(options.seeds))
    return {f"{count}, seed {seed}": attempt(each, seed) for count, (each, seed) in enumerate(pairs)}


def generated(options):
    warm_up()
    trials = {}
    for number in options.only or range(options.count):
        trials[number] = trial = attempt(mission(number, options.seed))
        print(f"[{number}: {trial.seconds:.2f} s, {trial.describe()}]", file=sys.stderr)
    yield replace(tally("Generated missions, by vehicle", trials, _vehicle), note=peak_memory())
    yield tally(f"Generated missions of seed {options.seed}, by family", trials, _family)


def warehouse(options):
    for dt in (0.5, 0.25):
        trials = _on_seeds([each for kind in VEHICLES for each in cases.warehouse(kind, dt)], options)
        yield tally(f"The warehouse, dt {dt}", trials, lambda each: f"{each.family}, {_vehicle(each)}")
    trials = _on_seeds([cases.too_far(kind, dt) for kind in VEHICLES for dt in (0.5, 0.25)], options)
    yield tally("The infeasible task", trials, _vehicle, lambda trial: trial.refused, "Refused with a reason")


def doors(options):
    missions = map(cases.doors, ["single_integrator", "unicycle"])
    yield tally("Five keys and five doors", _on_seeds(missions, options), _vehicle)


def depot(options):
    if not options.map:
        yield Table("Four stops on the depot map", [], [], "Skipped: give --map.")
        return
    yield tally("Four stops on the depot map", _on_seeds([cases.depot_tour(options.map)], options), _vehicle)


def nested(options):
    task = flatworld.nested()
    ours = _on_seeds([task], options)
    yield tally(f"Nine discs, 200 steps: `{task.formula}`", ours, _vehicle)
    if options.against:
        job = json.dumps([task.scene, task.formula, options.seeds])
        command = [sys.executable, "-c", _IN_ANOTHER_CHECKOUT]
        output = subprocess.check_output(command, input=job, cwd=options.against, text=True)
        theirs = {
            f"seed {seed}": Trial(
                task, seconds, controls, claimed, task.judge(controls), "" if claimed else "not found"
            )
            for seed, (seconds, controls, claimed) in enumerate(json.loads(output))
        }
        table = tally("The same call in the other checkout", theirs, _vehicle)
        ratio = median(t.seconds for t in theirs.values()) / median(t.seconds for t in ours.values())
        yield replace(table, note=f"Its median time is {Ratio(ratio)} ours.\n\n{table.note}".strip())


def published(options):
    warm_up()
    trials = {
        f"{each.family}, seed {seed}": attempt(each, seed)
        for seed in range(options.seeds)
        for each in flatworld.published(seed)
    }
    yield tally("FlatWorld's five tasks, from random starts", trials, _family)

"""Score a generalist on formulas that it never trained on, alone, behind `run`, and after a switch.

python -m benchmarks.generalist [AGENT]
"""

import argparse
import time
from collections import Counter

import gymnasium as gym
import numpy as np

import stl_gym
from stl_gym.seeds import stream
from stl_gym.tasks.generation import needs_motion
from stl_gym.workflows.tables import Table

STARTS, SWITCHES_A_STEP = 10, 80


def by_kind(agent, name):
    summary = stl_gym.evaluate(agent, name, starts=STARTS).summary()
    groups = {"all": {**summary, "specs": summary["episodes"] // STARTS}, **summary["by_family"]}
    rows = [
        [kind, str(scores["specs"]), f"{scores['satisfied']:.1%}", f"{scores['mean_robustness']:.3f}"]
        for kind, scores in groups.items()
    ]
    return Table(name, ["Kind", "Formulas", "Satisfied", "Mean robustness"], rows).markdown()


def behind_run(name):
    """One call for each formula, each from a start of its own."""
    suite, seconds, drivers, satisfied = stl_gym.Suite.load(name), [], Counter(), []
    missed = 0
    stl_gym.run("F r1 & G !r2")
    for seed, text in enumerate(suite.texts):
        began = time.perf_counter()
        [(driver, [trajectory])] = stl_gym.run(text, seed=seed).items()
        seconds.append(time.perf_counter() - began)
        drivers[driver] += 1
        satisfied.append(trajectory.satisfied)
        if not trajectory.satisfied:  # a far longer search tells whether it can be
            plans = (stl_gym.plan(text, start=trajectory.states[0], seed=each, guesses=1024) for each in range(1, 6))
            missed += any(plans)
    median, slow = 1000 * np.quantile(seconds, [0.5, 0.99])
    times = f"median {median:.0f} ms, 99% within {slow:.0f} ms"
    return f"run on {name}: {sum(satisfied)} satisfied of {sum(satisfied) + missed} that can be, {times}, {drivers}"


def drive(agent, envs, observations, steps):
    state = None
    for _ in range(steps):
        actions, state = agent.predict(observations, state)
        observations, *_, info = envs.step(actions)
    return info


def after_a_switch(agent):
    """A switch counts if the planner satisfies the new formula from there, and standing still does not."""
    suite, generator, outcomes = stl_gym.Suite.load("tasks-unseen"), stream(0, "study"), []
    envs = gym.make_vec("STL2D-v0", SWITCHES_A_STEP, specs=suite, encoding="program")
    for step in range(1, suite.world.horizon):
        drive(agent, envs, envs.reset(seed=step)[0], step)
        chosen = generator.integers(len(suite), size=SWITCHES_A_STEP)
        observations, info = envs.unwrapped.switch(chosen)
        second, here = suite.subset(chosen), info["state"]
        plans = stl_gym.plan(second, start=here[:, None], guesses=16, iterations=200, retries=1, hops=0)
        counted = plans.satisfied[:, 0] & needs_motion(second, here)
        outcomes += drive(agent, envs, observations, suite.world.horizon)["is_success"][counted].tolist()
    return f"After a switch: {np.mean(outcomes):.1%} of {len(outcomes):,} satisfied"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agent", nargs="?", default="generalist", help="`run` always uses the shipped one")
    generalist = stl_gym.agents.load(parser.parse_args().agent)
    for published in ("tasks-unseen", "tasks-deeper"):
        print(by_kind(generalist, published), behind_run(published), sep="\n\n", end="\n\n", flush=True)
    print(after_a_switch(generalist))

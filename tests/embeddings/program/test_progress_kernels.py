import numpy as np

from stl_gym import Monitor, Suite, World, parse
from stl_gym.embeddings.program.vectors import Tracker, program_vectors

FORMULAS = [
    *("F[3,12] r2", "G[5,9] !r1", "F[3,12] G[0,2] !r2", "G[2,15] F[0,5] !r2", "F G !r3", "!r1 Ux[2,6] r2"),
    *("!r1 U[0,9] (r2 | r4)", "!r1 W r2", "r1 R !r2", "r1 M !r2", "G (r1 <-> X r2)", "!(!r1 Ux[2,5] r2)"),
    *("G (r2 -> F[0,4] !r2)", "F[0,10] (r2 & F[3,6] r4)", "G !(!r1 U[0,3] F[1,2] r2)", "F r1 | G[0,9] !r4"),
]


def test_the_best_and_worst_case_equal_the_monitors_bounds_at_every_step():
    world, generator, seen = World.load("paper"), np.random.default_rng(0), set()
    for formula in (each for text in FORMULAS for each in (parse(text), ~parse(text))):
        suite = Suite([formula & parse("true")])  # a root that is an `and` keeps its best and worst case
        monitor = Monitor(formula, world=world, horizon=world.horizon, rules=suite.rules.at_samples)
        tracker, vectors = Tracker(world, 1), program_vectors(suite)
        for path in generator.uniform(2.5, 9.5, (4, 7, 3)).repeat(3, axis=1):
            monitor.reset()
            tracker.record(path[None], 0)
            for t, state in enumerate(path):
                tracker.write(t, vectors)
                status = monitor.step(state)
                assert (tracker._values[0, 0, :2] > 0).tolist() == [status.upper > 0, status.lower > 0], (formula, t)
                seen.add(status.verdict)
    assert len(seen) == 3

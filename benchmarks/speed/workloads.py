"""Seeded inputs: trajectories, random formulas, and a world unlike the paper's."""

import random

import numpy as np

import stl_gym


def paper_suite(count=369):
    """The paper's 369 formulas, or some spread evenly over them."""
    suite = stl_gym.Suite.load("paper369")
    return suite if count == len(suite) else suite.subset(np.linspace(0, len(suite) - 1, count).astype(int).tolist())


def random_actions(*shape):
    return np.random.default_rng(0).uniform(-1, 1, shape).astype(np.float32)


def trajectories(world, *batch):
    """Random drives from all over the map, in float32, with shape ``(*batch, horizon + 1, states)``."""
    generator, (left, right, bottom, top) = np.random.default_rng(1), world.extent
    starts = world.sample_starts(generator, *batch)
    starts[..., :2] = generator.uniform([left, bottom], [right, top], (*batch, 2))
    return world.simulate(starts, random_actions(*batch, world.horizon, len(world.controls))).astype(np.float32)


def random_formulas(count, world, seed=0):
    """Texts with up to three levels of operators, whose windows fit the world's horizon."""
    source, regions = random.Random(seed), list(world.regions)

    def formula(depth, steps):
        if depth == 0:
            comparison = f"{source.choice(['x', 'y', 'x + y'])} {source.choice('<>')} {source.uniform(1, 9):.2f}"
            return source.choice([source.choice(regions), f"!{source.choice(regions)}", comparison])
        operator = source.choice("FFGU&|")
        last = source.randint(steps // 3, steps) if operator in "FGU" else 0
        window = f"[{source.randint(0, last // 2)},{last}]" if operator in "FGU" else ""
        first = formula(depth - 1, steps - last)
        if operator in "FG":
            return f"{operator}{window} ({first})"
        return f"({first}) {operator}{window} ({formula(source.randrange(depth), steps - last)})"

    return [formula(3, world.horizon) for _ in range(count)]


def yard(horizon):
    """A double integrator among discs and polygons. Its reach is the same at every horizon."""
    regions = {}
    for number, (x, y) in enumerate([(2, 8), (5, 8), (8, 8), (8, 5), (8, 2)]):
        regions[f"goal{number}"] = stl_gym.Polygon(((x - 1, y - 1), (x + 1, y - 0.5), (x + 0.5, y + 1), (x - 1, y + 1)))
    for number, (x, y) in enumerate([(2, 5), (4, 4), (5, 2), (6, 6)]):
        regions[f"rock{number}"] = stl_gym.Disc(x, y, 0.8)
    push = 200 / horizon**2
    controls, start = {"ax": (-push, push), "ay": (-push, push)}, {"x": (0, 0.5), "y": (0, 0.5)}
    return stl_gym.World("double_integrator", horizon, controls, start, regions, name="yard")


def yard_suite(horizon):
    """Twenty tasks in the `yard`: reach a goal and stay a while, and never touch a rock."""
    dwell = horizon // 10
    template = f"F[0,{horizon - dwell}] G[0,{dwell}] goal{{}} & G !rock{{}}"
    return stl_gym.Suite([template.format(goal, rock) for goal in range(5) for rock in range(4)], yard(horizon))

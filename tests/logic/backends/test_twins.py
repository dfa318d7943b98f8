"""The compiled kernels against the plain definitions, at every step."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from random_formulas import BOXES, SIGNALS, RandomFormulas

from stl_gym import Box, Engine
from stl_gym.logic.backends.timelines import Timelines
from stl_gym.logic.backends.unrolling import Unrolled
from stl_gym.logic.semantics import primitives as p
from stl_gym.logic.semantics.step_minima import STEP_MINIMA
from stl_gym.logic.syntax.expression import FUNCTIONS, OPERATORS

PLAIN = OPERATORS | FUNCTIONS | {name: partial(minimum, FUNCTIONS) for name, minimum in STEP_MINIMA.items()}
WIDE = ["G[0,20] F[2,14] x > 0", "G[0,20] (x > -3 U[10,24] y > 1)", "G F G[0,11] x > y", "G (a -> !b W x > 0)"]


def assert_equal_at_every_step(graph, spans, trace):
    compiled, unrolled, values = Timelines(graph, spans), Unrolled(graph, [], trace.shape[1]), []
    assert compiled.run(trace[None]) is None
    for number, (start, stop) in spans.items():
        for t in range(start, stop + 1):
            unrolled._at[number, t] = unrolled._step(graph.primitives[number], t)
    for scalar in unrolled.scalars:
        operands = [values[operand] for operand in scalar.operands]
        match scalar:
            case p.Input(position):
                values.append(trace.flat[position])
            case p.Constant(value):
                values.append(value)
            case p.Arithmetic(name):
                values.append(PLAIN[name](*operands))
            case p.Affine(scale, offset) | p.Margin(scale, offset):
                values.append(scale * operands[0] + offset)
            case p.Extreme(sign):
                values.append((max if sign == p.MAX else min)(operands))
    for number, (start, stop) in spans.items():
        plain = [values[unrolled._at[number, t]] for t in range(start, stop + 1)]
        assert_allclose(compiled.over(number, start, stop), plain, atol=1e-9, err_msg=str(graph.primitives[number]))


@pytest.mark.parametrize("rules", ["classic", "strict"])
def test_every_primitive_on_a_tape_equals_its_unrolled_definition(rules):
    source, regions = RandomFormulas(4), {name: Box(*sides).inside() for name, sides in BOXES.items()}
    engine = Engine([*WIDE, *(source.formula() for _ in range(30))], SIGNALS, regions, rules)
    trace = source.traces(int(engine.samples_needed.max()) + 3)
    graph, roots = engine.lower(len(trace))
    assert_equal_at_every_step(graph, graph.spans(roots), trace)


@pytest.mark.parametrize(("name", "operands"), [("two_lines", 4), ("parabola", 3)])
def test_the_step_kernels_equal_the_closed_forms(name, operands):
    generator, graph = np.random.default_rng(0), p.Graph(length=600)
    with_ties = generator.integers(-2, 3, (300, operands))
    trace = np.concatenate([generator.normal(size=(300, operands)), with_ties])
    root = graph.add(p.Arithmetic(name, tuple(graph.add(p.Input(column)) for column in range(operands))))
    assert_equal_at_every_step(graph, graph.spans({root: (0, 599)}), trace)

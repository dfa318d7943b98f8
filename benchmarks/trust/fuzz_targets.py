"""What `fuzz` runs: each target takes the bytes, and a path at which to put them if it reads files."""

import json
import warnings
from contextlib import contextmanager
from xml.etree import ElementTree

import numpy as np

from stl_gym.errors import StlGymError
from stl_gym.logic.analysis.explanation import Explanation
from stl_gym.logic.analysis.structure import canonical, region_names, samples_needed, signals_read
from stl_gym.logic.engine import Engine
from stl_gym.logic.formula import OPERATOR_OF
from stl_gym.logic.notations import NOTATIONS, read_ltl, write_ltl
from stl_gym.logic.syntax.expression import FUNCTIONS
from stl_gym.logic.syntax.parser import parse
from stl_gym.workflows.checking import check, check_all
from stl_gym.world.dynamics import VEHICLES
from stl_gym.world.monitor import Monitor
from stl_gym.world.suite import Suite
from stl_gym.world.world import World

warnings.simplefilter("error", RuntimeWarning)  # an overflow that NumPy only warns of is a fault too
_SAMPLES = 8
_NUMBERS = ["1e308", "1e-320", "1e99", "99999999999999999999", "-0", "nan", "inf", "0.5"]
_LOGIC = [*(f" {word} " for word in OPERATOR_OF), "true", "false", "[0,2]", "[1:1]", "`", "(", ")", *_NUMBERS]
WORDS = {
    "formula": [*_LOGIC, *(f"{name}(" for name in FUNCTIONS), "Reg(2,3)", "r1", " >= ", " < ", "≤", "−"],
    "notation": [*_LOGIC, " i ", " e "],
    "world": [*VEHICLES, *_NUMBERS, "box", "disc", "polygon", "angles", "[regions]", "true", "{}", "[]", "2020-01-01"],
    "trace": [*_NUMBERS, ";", "\t", "\r\n", "\n\n", '"', "time", "1,234", "1.234,5", "\ufeff", "10:00:01", "+01:00"],
    "requirements": [*_LOGIC, " = ", ";", "\n", "#", "//", "/*", "*/", "const ", "output float ", "ms", "s", "steps"],
}
SEEDS = {
    "formula": [
        "F[0,3] r1_3 & G (x + y <= 15)",
        "!(p > 0 U[1,2] sqrt(abs(q)) / 2 < min(p, 1e3)) <-> X `a b` >= -1",
        "G (0 < p <= 1 -> (q > 0 W p > q)) | true R Reg(2,3)",
    ],
    "notation": ["& U ! b a F b", "a b ! U[0,2] c G i", "G (a -> X b) <-> (c W `d e`)", "e M a b R true c"],
    "world": [
        'dynamics = "unicycle"\nhorizon = 10\nstart = { x = [1, 1], y = 2 }\n'
        "controls = { v = [0, 1.5], omega = [-1, 1] }\n[regions]\na = { box = [7, 8, 8, 9] }\n"
        "b = { disc = [3.5, 5, 1.5] }\nc = { polygon = [[0, 6], [2, 6], [1, 8]] }\n",
        'horizon = 3\ncontrols = { u = [-1, 1] }\n[dynamics]\ncontrols = ["u"]\nangles = []\n'
        'next = { x = "x + u", y = "y * cos(u) / 2" }\n[predicates]\nslow = "abs(x) < 1 & !(y > 2)"\n',
    ],
    "trace": [
        "time,p,q\n0,1.5,2\n1,-2,3e2\n2,0,4\n",
        'A title\n\n"p";"q";note\n1,5;2;"a;b"\n\n1.000,5;3;\n',
        "timestamp\tp\tq\n2024-03-01T10:00:00Z\t1\t2\n2024-03-01T10:00:01Z\t3\t4\n",
        "# t p q\n[ms] m/s V\n0 1 true\n# a pause\n700  2 FALSE\n1500 -1 1\nTotal 2 2\n",
        "Date;Time;p;q\n31.12.2023;23:59:59,5;1 200,5;\n01.01.2024;0:00:01,0;;2\n",
        "Date/Time,p,q\n3/14/2024 1:00:02 PM,1,2\n3/14/2024 1:00:00 PM,1,2\n",
        "sec,nanosec,p,q\n1700000000,5,1,2\n1700000001,7,-1,2\n",
    ],
    "requirements": [
        "const float T = 1.5\nhigh = p > T; # why\nout = G (high ->\n F[0,T s] q > 0)\n & p > 0 U[1,2s] X q < 1\n",
        "input float p\nd = 300ms\n/* a */ e = abs(p - q)\nok: G[d,inf] e < 2\nF[0,9s] G[0,d] p > 0 W q > 0\n",
    ],
}
WORDS["syntax"] = [
    *WORDS["formula"],
    *["==", "!=", "^", "**", "'", '"', "[t]", "_[0,1]", "[1,inf]", "[0,500ms]", "2steps", "TRUE"],
    " xor ",
]
SEEDS["syntax"] = [
    *SEEDS["formula"],
    'alw_[0,1s] (on & mode == "AUTO" => O[1,inf] H x[t]^2 != prev(x))',
    "[]<>[0,2] (rise(p) xor fall q since[1,2] clip(p, 0, 1) ** -y > atan2(x, log(2))) W[1,3] S",
]


@contextmanager
def _must_work():
    try:
        yield
    except StlGymError as error:
        raise AssertionError("What was accepted once is refused now.") from error


def formula(data, path):
    parsed = parse(data.decode(errors="surrogateescape"))  # as Python reads a command line
    with _must_work():
        assert parse(str(parsed)) is parsed
        canonical(parsed)
    names, generator = ["x", "y", "theta", *signals_read(parsed, {})], np.random.default_rng(0)
    columns = {name: generator.integers(-1, 4, _SAMPLES) for name in names}
    judgement = check(parsed, columns, time="")
    with _must_work():
        judgement.timelines()
    if samples_needed(parsed) <= _SAMPLES:
        monitor = Monitor(parsed, list(columns), horizon=_SAMPLES - 1)
        status = [monitor.step(state) for state in zip(*columns.values(), strict=True)][-1]
        assert status.lower == status.upper == judgement.robustness
        assert (status.verdict == "satisfied") == judgement.satisfied and monitor.parts()


def syntax(data, path):
    """The parser and the engine alone, with a clock, Boolean signals and text."""
    parsed = parse(data.decode(errors="surrogateescape"))
    with _must_work():
        assert parse(str(parsed)) is parsed
        canonical(parsed)
    names = list(dict.fromkeys(["x", "y", *signals_read(parsed, {}, region_names(parsed))]))
    trace = np.random.default_rng(0).integers(0, 2, (_SAMPLES, len(names))).astype(float)
    engine = Engine([parsed], names, rules=("sampled", "strict")[len(data) % 2], period=0.5)
    robustness = engine.robustness(trace, 0)
    with _must_work():
        explanation = Explanation(engine, trace)
        assert explanation.reasons[0].robustness == robustness and explanation.timelines()
        assert explanation.duty is None or robustness <= 0


def notation(data, path):
    text = data.decode(errors="surrogateescape")
    for given in NOTATIONS:
        try:
            read = read_ltl(text, given)
        except StlGymError:
            continue
        for other in NOTATIONS:
            written = write_ltl(read, other)
            with _must_work():
                assert read_ltl(written, other) is read


def world(data, path):
    path.write_bytes(data)
    loaded = World.load(path)
    with _must_work():
        assert World.from_data(json.loads(json.dumps(loaded.to_data())), "copy") == loaded
    assert np.isfinite([*loaded.extent, loaded.region_width]).all()
    states = loaded.simulate(loaded.sample_starts(np.random.default_rng(0)), np.ones((2, len(loaded.controls))))
    Suite([parse("true"), *loaded.conditions.values()], loaded).judge(states)


def trace(data, path):
    path.write_bytes(data)
    judgement = check("G (p > 0 | q > 0)", path, hold=len(data) % 2 == 1)
    assert np.isfinite(judgement.trace.states).all() and judgement.summary()
    assert check_all("G (p > 0 -> F[0,1.5s] q > 0)", path).junit()


def requirements(data, path):
    path.write_bytes(data)
    uneven = {"time": [0, 0.4, 1, 2.5, 2.75, 4], "p": [1, 2, 0, -1, 3, 1], "q": [0, 1, 1, 0, 0, 1]}
    report = check_all(path, [uneven, {**uneven, "time": range(6)}])
    assert ElementTree.fromstring(report.junit()).get("tests") == str(len(report.summary()["results"]))

import pytest

from stl_gym import StlGymError, parse
from stl_gym.workflows.checking.requirements import load_requirements

RTAMT = """
specification Arbiter
from messages import Request
input float req
input Request gnt  // a message
output float rob
const float T = 3.0
@ topic(req, bus)
/* a comment;
   over lines */
rob = always((req >= 3) implies
             (eventually[0:T s] (gnt >= 3)));
"""


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (RTAMT, {"rob": "G (req >= 3 -> F[0,3s] gnt >= 3)"}),
        ("a = x > 0 | y > 0; b = G a; c: !a", {"b": "G (x > 0 | y > 0)", "c": "!(x > 0 | y > 0)"}),
        ("low = -2\nT = 2 * 4\nd = 500ms\nF[0,T] G[0,d] x - low > 0", {None: "F[0,8] G[0,0.5s] x - -2 > 0"}),
        ("error = x - y\nok = G 2 * error < 1", {"ok": "G 2 * (x - y) < 1"}),
        ("a =\n G x > 0\n & F y > 0 |\n\n z > 0\nG y\n < 1", {"a": "G x > 0 & F y > 0 | z > 0", None: "G y < 1"}),
        ("brake = F brake > 0\nb = G brake < 2", {"brake": "F brake > 0", "b": "G brake < 2"}),
        ("k = 1\na = G `k; # b` > k  # why", {"a": "G `k; # b` > 1"}),
        ("a = G x > 0 # why\rb = F y > 0", {"a": "G x > 0", "b": "F y > 0"}),
        ("REQ-1.2: G x > 0\nREQ-2: F ego.v > 0", {"REQ-1.2": "G x > 0", "REQ-2": "F `ego.v` > 0"}),
        ("signal x, y\nparam a = 1, b=max(2, 3)\nphi := alw (a < x[t] and y[t] < b)", {"phi": "G (1 < x & y < 3)"}),
        ("h = 2\nt = 3\na = F[0,1 h] x[t] > h + t", {"a": "F[0,1h] x > 2 + 3"}),
        ("a = G p\n AND (F q)\nb = p\n since q\nrelease U q", {"a": "G p & F q", "b": "p S q", None: "release U q"}),
        ("output a = x > 0\nb = G a", {"a": "x > 0", "b": "G x > 0"}),
    ],
)
def test_a_file_states_its_requirements(text, expected, tmp_path):
    (tmp_path / "all.stl").write_text(text.replace("\n", "\r\n"), "utf-16")
    for source in (text, tmp_path / "all.stl", str(tmp_path / "all.stl")):
        assert dict(load_requirements(source)) == {name: parse(formula) for name, formula in expected.items()}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# nothing\nk = 3", "no requirement"),
        ("a = G x > 0\na = G y > 0", "Line 2: 'a' is defined twice"),
        ("a = G x > k\nk = 3", "Line 2: 'k' is used as a signal"),
        ("a = G x > 0\n\nb = G (y > 0\nc = F z > 0", "Line 3: The formula ends too early"),
        (f"a0 = {'x' * 9000} > 0\n" + "".join(f"a{k + 1} = a{k} & X a{k}\n" for k in range(40)), "the limit is"),
        ("a = G x > 0\n/* never closed\nb = G y > 0", "Line 1: Unexpected"),
        ("nowhere.stl", "Cannot read"),
    ],
)
def test_a_mistake_names_its_line(text, message):
    with pytest.raises(StlGymError, match=message):
        load_requirements(text)

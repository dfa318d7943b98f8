"""Reach a goal behind five doors, each of which needs its key first. It writes into the current folder."""

import stl_gym

FORMULA = " & ".join(["F goal", *(f"(!door{number} U key{number})" for number in range(1, 6))])

plan = stl_gym.plan(FORMULA, "doors")
stl_gym.plot(plan).figure.savefig("doors.png", dpi=150, bbox_inches="tight")
print(f"robustness {plan.robustness:.3f}; wrote doors.png")

"""Plan a round of picks on the warehouse floor, slowly through one zone. It writes into the current folder."""

import stl_gym

FORMULA = "F (pick2 & F (pick3 & F charger)) & G (zone -> v <= 0.5)"  # walls and shelves need no mention

plan = stl_gym.plan(FORMULA, "warehouse")  # `stl-gym world warehouse --out mine.toml` gives a copy to edit
stl_gym.plot(plan).figure.savefig("warehouse.png", dpi=150, bbox_inches="tight")
stl_gym.save_gif(plan, "warehouse.gif")
print(f"robustness {plan.robustness:.3f}; wrote warehouse.png and warehouse.gif")

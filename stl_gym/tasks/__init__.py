"""Generated tasks: random formulas that are feasible in a world."""

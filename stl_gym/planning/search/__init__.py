"""The global search in front of the gradient planner. `mission` joins its parts."""

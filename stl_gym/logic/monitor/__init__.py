"""Online monitoring: bounds on the robustness of a trace that is still growing."""

"""Backpropagation through time (BPTT; Werbos, 1990) of smooth robustness, through the policy and the dynamics."""

"""STL2vec: a skip-gram over the robustness of planned trajectories (Hashimoto et al., arXiv 2109.04636)."""

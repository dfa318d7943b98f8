"""Training data, and the fitting of a network to it."""

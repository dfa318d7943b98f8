"""Training by backpropagating smooth robustness through time and through the dynamics."""

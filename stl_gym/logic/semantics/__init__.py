"""What each operator means, as a graph of primitives."""

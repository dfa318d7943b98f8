"""Pictures of worlds and trajectories: live frames, GIFs and figures."""

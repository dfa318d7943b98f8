"""The training pipeline, from a request to a run folder."""

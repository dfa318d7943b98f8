"""Trajectory optimisation."""

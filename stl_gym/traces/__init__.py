"""Recorded traces: reading them, and their time base."""

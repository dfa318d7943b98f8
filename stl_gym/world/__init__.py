"""Regions, vehicles, worlds and suites of specifications."""

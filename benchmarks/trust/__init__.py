"""Checks that the verdicts can be trusted, and that bad input and crashes do no harm."""

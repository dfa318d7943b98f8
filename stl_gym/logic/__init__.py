"""Formulas, their text, and their robustness."""

"""The nodes that formulas and arithmetic are made of, and their text."""

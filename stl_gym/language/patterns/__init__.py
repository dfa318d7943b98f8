"""The patterns that commands are made of: their formulas, their shorthand and their read-back."""

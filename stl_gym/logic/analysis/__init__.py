"""Facts about formulas: their structure, their equivalence, and why a trace has its robustness."""

"""The planner on floor plans, judged by code that shares nothing with it."""

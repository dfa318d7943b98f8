"""The program encoding: a formula's nodes, and the monitor's progress on its leaves."""

"""Evaluation, the optimality gap, the theorems' constants, and pictures."""

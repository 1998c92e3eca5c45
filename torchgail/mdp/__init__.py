"""Finite models: reading them from Gymnasium, exact values and occupancies, planning."""

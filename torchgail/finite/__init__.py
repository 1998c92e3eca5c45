"""Finite models: reading them, exact values, planning, the compiled chain and EstQ."""

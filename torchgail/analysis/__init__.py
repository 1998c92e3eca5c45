"""Measuring a trainer or a run: evaluation, the gap, rates, reports and pictures."""

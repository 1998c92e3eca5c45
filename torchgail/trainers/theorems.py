"""The step sizes that the paper's theorems prescribe."""

from typing import Any


def apply_theorem_step_sizes(trainer: Any) -> None:
    """Replace each step size set to "theorem" in the trainer's parts by its value."""

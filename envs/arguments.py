"""Checks on the arguments that the environments are built with."""

from numbers import Integral, Real


def checked_integer(name: str, value: object, minimum: int) -> int:
    """Return `value` as a Python int, whose products cannot overflow."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise ValueError(f"{name}={value!r} is not valid. Use an integer of at least {minimum}.")
    return int(value)


def checked_fraction(name: str, value: object) -> float:
    """Return `value` as a float in [0, 1)."""
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) < 1:
        raise ValueError(f"{name}={value!r} is not valid. Use a number from 0 to less than 1.")
    return float(value)

"""Checks on the values of options."""

import math
from collections.abc import Callable, Sequence
from numbers import Integral, Real
from typing import Any, NamedTuple

from torchgail.errors import InputError

# In place of a step size: take the one that the paper's theorem prescribes.
THEOREM = "theorem"


def is_theorem(step_size: object) -> bool:
    return step_size == THEOREM


class Check(NamedTuple):
    expectation: str
    passes: Callable[[Any], bool]

    def __call__(self, name: str, value: Any) -> None:
        if not self.passes(value):
            raise InputError(f"{name} is {value!r}, but must be {self.expectation}.")


def _number(expectation: str, test: Callable[[Any], bool], kind: type = Real) -> Check:
    return Check(expectation, lambda x: isinstance(x, kind) and not isinstance(x, bool) and test(x))


NUMBER = _number("a number", lambda x: not math.isnan(x))
POSITIVE = _number("a number above 0", lambda x: 0 < x < math.inf)
LIMIT = _number("a number above 0, or inf for no limit", lambda x: x > 0)
HORIZON = _number("a number above 1, or inf for no limit", lambda x: x > 1)
NON_NEGATIVE = _number("a number, 0 or more", lambda x: 0 <= x < math.inf)
FRACTION = _number("a number from 0 to 1", lambda x: 0 <= x <= 1)
BELOW_ONE = _number("a number from 0 up to, but not including, 1", lambda x: 0 <= x < 1)
DISCOUNT = _number("a number above 0 and below 1, such as 0.99", lambda x: 0 < x < 1)
COUNT = _number("a whole number, 1 or more", lambda x: x >= 1, Integral)
WHOLE = _number("a whole number, 0 or more", lambda x: x >= 0, Integral)
FLAG = Check("true or false", lambda x: isinstance(x, bool))
STEP_SIZE = Check("a number above 0, or 'theorem'", lambda x: is_theorem(x) or POSITIVE.passes(x))


def one_of(*choices: str) -> Check:
    return Check("one of " + ", ".join(choices), lambda x: x in choices)


def instance_of(kind: type) -> Check:
    return Check(f"an instance of torchgail.{kind.__name__}", lambda x: isinstance(x, kind))


def or_own(check: Check) -> Check:
    return Check(f"{check.expectation}, or a function", lambda x: callable(x) or check.passes(x))


def at_most(limit: int, least: int = 1) -> Check:
    """Check a count that sizes an array, so that a huge one is refused before any allocation."""
    return _number(
        f"a whole number from {least} to {limit:,}", lambda x: least <= x <= limit, Integral
    )


BATCH, SEGMENTS = at_most(2**20), at_most(2**16, least=0)
CHANNELS = at_most(2**10)
LAYERS = Check(
    "a list of layer widths, such as [64,64]",
    lambda x: isinstance(x, Sequence) and len(x) > 0 and all(map(COUNT.passes, x)),
)

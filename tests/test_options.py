"""Defaults that depend on the problem, and the checks on values."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pytest

from tests.parts import problem_of
from tests.truth import random_env
from torchgail import InputError, options
from torchgail.problem import Part


@dataclass(kw_only=True, eq=False)
class Engine(Part):
    group = "engine"

    power: float = options.option(options.NON_NEGATIVE, 1.0, paper=2.0, finite=3.0)


def prepare(part, *traits):
    return part.prepared(replace(problem_of(random_env(0)), traits=frozenset(traits)))


def test_the_first_matching_trait_sets_the_default_and_the_part_can_be_reused():
    engine = Engine()
    powers = [prepare(engine, *traits).power for traits in ([], ["finite"], ["finite", "paper"])]
    assert powers == [1, 3, 2]


def test_a_given_value_beats_every_default_even_when_it_is_zero():
    assert prepare(Engine(power=0), "paper").power == 0


def test_a_bad_value_is_quoted_with_its_name_and_what_would_do():
    with pytest.raises(InputError, match=r"engine\.power is -1, but must be a number, 0 or more"):
        prepare(Engine(power=-1))


@pytest.mark.parametrize(
    ("check", "good", "bad"),
    [
        (options.POSITIVE, [1, np.float32(0.5)], [0, math.inf]),
        (options.LIMIT, [math.inf], [0]),
        (options.FRACTION, [0, 1], [1.01]),
        (options.BELOW_ONE, [0], [1]),
        (options.DISCOUNT, [0.99], [0, 1]),
        (options.COUNT, [1, np.int64(2)], [0, 1.5]),
        (options.WHOLE, [0], [0.5]),
        (options.STEP_SIZE, [0.1, "theorem"], [0]),
    ],
)
def test_checks_draw_their_lines_and_refuse_what_is_not_a_number(check, good, bad):
    assert all(map(check.passes, good))
    assert not any(map(check.passes, [*bad, -1, math.nan, True, "1", None, [1]]))

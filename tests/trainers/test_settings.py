"""Resolving settings from the table of defaults, and the checks on values."""

import inspect
import math
import pydoc
from dataclasses import fields, replace

import gymnasium as gym
import numpy as np
import pytest

import torchgail
from tests.parts import TRAINERS, SpaceEnv, builtin_demos
from torchgail import options
from torchgail.defaults import OPTIONS, TRAITS, Option
from torchgail.trainers.settings import Settings, Task, resolve

POLE = torchgail.Spaces.of(gym.make("CartPole-v1"))
DEMOS = builtin_demos("CartPole-v1", episodes=4)


def resolved(demos=DEMOS, spaces=POLE, **asked):
    return resolve(Task(spaces, demos, 500), Settings(**{"algo": torchgail.TRPO()} | asked))


def test_the_first_case_whose_traits_all_hold_sets_the_default():
    option = Option(options.COUNT, 1, {"paper table": 2, "table": 3})
    assert [option.default(x) for x in (["paper"], ["table"], ["table", "paper"])] == [1, 3, 2]


def test_every_trait_in_the_table_is_one_that_can_hold():
    named = {
        x for option in OPTIONS.values() for x in " ".join([*option.cases, *option.only]).split()
    }
    assert {
        x for x in named if x not in TRAITS and x.partition("=")[0] not in ("algo", *OPTIONS)
    } == set()


def test_resolving_changes_nothing_that_it_is_given_and_a_zero_beats_the_default():
    step = torchgail.TRPO(weight_averaging=0)
    settings = resolved(algo=step)
    assert (step.step_size, settings.algo.weight_averaging) == (None, 0)
    assert settings.algo.step_size > 0
    assert resolved(algo=step).options("algo") == settings.options("algo")


def test_defaults_have_no_cliff_in_the_amount_of_data():
    def numbers(steps):
        settings = resolved(torchgail.Demonstrations(*np.zeros((4, steps), bool)))
        parts = (
            settings.options(name) for name in ("algo", "ascent", "regularizer", "q", "sampling")
        )
        return [
            settings.prior,
            *(x for part in parts for x in part.values() if not isinstance(x, str)),
        ]

    table = np.array([numbers(steps) for steps in np.geomspace(20, 20_000, 150).astype(int)], float)
    np.testing.assert_allclose(table[1:], table[:-1], rtol=0.11, atol=0.01)
    assert table[-1, 0] > 10 * table[0, 0] > 0


def test_the_default_replay_is_bounded_however_large_an_observation_is():
    image = torchgail.Spaces.of(SpaceEnv(gym.spaces.Box(0, 255, (84, 84, 3), np.uint8)))
    sampling = resolved(spaces=image).sampling
    assert 2**28 < sampling.memory * sampling.steps * 84 * 84 * 3 <= 2**29
    sampling = resolved(spaces=replace(image, as_features=True)).sampling
    assert 2**27 < sampling.memory * sampling.steps * 2 * 84 * 84 * 3 <= 2**28


@pytest.mark.parametrize("algo", TRAINERS)
def test_a_trainers_signature_and_help_show_every_option(algo):
    step = getattr(torchgail, algo.upper())
    own = [field.name for field in fields(step) if field.init]
    shared = dict(inspect.signature(torchgail.Trainer).parameters)
    del shared["policy_step"]
    found = inspect.signature(TRAINERS[algo]).parameters
    assert {name: found[name] for name in found if name not in own} == shared
    manual = pydoc.render_doc(TRAINERS[algo], renderer=pydoc.plaintext)
    for name in own:
        assert name in found
        assert f"algo.{name} " in manual
        assert f"{name}: " in TRAINERS[algo].__doc__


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

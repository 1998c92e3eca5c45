"""The two terms that keep a continuous reward smooth."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from gymnasium import spaces

from tests.parts import SpaceEnv, problem_of
from tests.truth import assert_mean_is
from torchgail import Combined, NetworkReward, RewardPoint, Steps

SPREAD = np.array([0.01, 30.0])
PROBLEM = replace(problem_of(SpaceEnv(spaces.Box(-99, 99, (2,))), gamma=0.8), spread=SPREAD)


def combined(**options):
    return Combined(mu=0, kappa=0, weighting="both", **options).started(PROBLEM)


def test_noise_is_measured_in_each_inputs_spread():
    noisy = combined(noise=0.2).perturb(torch.ones(20_000, 2))
    np.testing.assert_allclose(noisy.std(0), 0.2 * SPREAD, rtol=0.03)
    assert combined(noise=0).perturb(noisy) is noisy


@pytest.mark.parametrize("smoothness", [0, 1.5])
def test_the_penalty_is_the_mean_squared_slope_in_those_units(smoothness):
    reward = NetworkReward(PROBLEM.spaces, network=torch.nn.Linear(2, 3))
    change = np.array([[100, 0], [0, 0.1], [200, 0.1]])
    reward.network.network.weight.data += torch.tensor(change, dtype=torch.float32)
    steps = Steps(torch.zeros(4, 2), None, None, None, None, 0)
    point = RewardPoint(*[torch.zeros(1)] * 4, reward, steps, steps)
    regularizer = combined(noise=0, smoothness=smoothness)
    slopes = ((change * SPREAD) ** 2).sum(1)
    assert_mean_is(
        [regularizer.penalty(point).item() for _ in range(100)], smoothness * slopes.mean() / 0.2
    )

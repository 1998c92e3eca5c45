"""The reward step: its objective, gradient, best responses and region."""

import numpy as np
import pytest
import torch
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special, stats
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from tests.parts import SpaceEnv, problem_of, randomized
from tests.truth import SEEDS, random_env
from torchgail import L2, Combined, NetworkReward, RewardAscent, VisitWeighted
from torchgail.models.networks import seeded_torch
from torchgail.models.optimizer import trainable
from torchgail.models.rewards import REWARDS
from torchgail.spaces import Spaces
from torchgail.steps import Steps, Tally
from torchgail.updates.ascent import Ascent, project, scored

GAMMA = 0.8
EXPERT, LEARNER = np.random.default_rng(0).dirichlet(np.full(9, 10.0), 2)
SIZES = {"mlp": {"hidden": [3, 2]}, "linear": {"features": 3}, "table": {}}


class Fixed:
    """A source that always gives one pair vector."""

    def __init__(self, mass):
        self.steps = Tally(problem_of(random_env(0)))(np.append(mass, [0, 0, 0]))

    def sample(self):
        return self.steps


def make_ascent(kind="table", regularizer=None, **options):
    problem = problem_of(random_env(0), GAMMA)
    with seeded_torch(0):
        reward = REWARDS[kind](problem.spaces, **SIZES[kind])
    usual = {"optimizer": "plain", "objective": "value", "region": "box", "radius": 1e3}
    options = RewardAscent(**usual | {"steps": 1, "half_life": np.inf} | options)
    regularizer = (regularizer or L2(mu=1e-9)).started(problem)
    return Ascent(problem, options, reward, regularizer, Fixed(EXPERT), Fixed(LEARNER))


def alpha_of(ascent):
    return parameters_to_vector(trainable(ascent.reward)).detach().double().numpy()


@pytest.mark.parametrize("kind", SIZES)
@pytest.mark.parametrize("objective", ["value", "logistic"])
def test_a_plain_step_follows_the_finite_difference_gradient_of_the_objective(kind, objective):
    regularizer = Combined(mu=0.3, kappa=0.7, weighting="both")
    ascent = make_ascent(kind, regularizer, objective=objective, step_size=1.0)
    origin = alpha_of(ascent)
    randomized(ascent.reward)
    start, reported = alpha_of(ascent), ascent.run(0).objective
    moved, reward = alpha_of(ascent) - start, ascent.reward.double()

    def true_objective(alpha):
        vector_to_parameters(torch.tensor(alpha), trainable(reward))
        values = reward.table()
        separation = (EXPERT - LEARNER) @ values
        if objective == "logistic":
            chance = special.expit(values)
            separation = EXPERT @ np.log(chance) + LEARNER @ np.log(1 - chance)
        separation -= 0.7 / 2 * (EXPERT + LEARNER) @ values**2
        return separation / (1 - GAMMA) - 0.3 / 2 * ((alpha - origin) ** 2).sum()

    assert reported == pytest.approx(true_objective(start), abs=1e-5)
    np.testing.assert_allclose(moved, optimize.approx_fprime(start, true_objective), atol=1e-5)


@pytest.mark.parametrize(
    ("regularizer", "objective", "best"),
    [
        (L2(mu=2.0), "value", (EXPERT - LEARNER) / (1 - GAMMA) / 2),
        (
            VisitWeighted(kappa=2.0, weighting="both"),
            "value",
            (EXPERT - LEARNER) / (EXPERT + LEARNER) / 2,
        ),
        (
            VisitWeighted(kappa=2.0, weighting="expert", epsilon=0.9),
            "value",
            (EXPERT - LEARNER) / (EXPERT + 0.1) / 2,
        ),
        (VisitWeighted(kappa=0.0, weighting="both"), "logistic", np.log(EXPERT / LEARNER)),
    ],
    ids=["l2", "both", "expert", "logistic"],
)
def test_ascent_reaches_the_closed_form_best_response(regularizer, objective, best):
    ascent = make_ascent("table", regularizer, objective=objective, step_size=0.4)
    for _ in range(200):
        ascent.run(0)
    np.testing.assert_allclose(ascent.reward.table(), best, atol=1e-3)


@given(SEEDS, st.floats(0.1, 4))
def test_projections_are_the_nearest_points_of_their_regions(seed, radius):
    point = np.random.default_rng(seed).normal(size=4)
    problem = {"fun": lambda x: ((x - point) ** 2).sum(), "x0": np.zeros(4), "tol": 1e-12}
    ball = optimize.minimize(
        **problem, constraints={"type": "ineq", "fun": lambda x: radius**2 - x @ x}
    )
    box = optimize.minimize(**problem, bounds=[(-radius, radius)] * 4)
    np.testing.assert_allclose(project(torch.tensor(point), "ball", radius), ball.x, atol=1e-4)
    np.testing.assert_allclose(project(torch.tensor(point), "box", radius), box.x, atol=1e-4)


REGIONS = pytest.mark.parametrize(("region", "order"), [("ball", 2), ("box", np.inf)])


@REGIONS
@pytest.mark.parametrize("optimizer", ["plain", "adam"])
def test_a_long_step_stops_at_the_edge_of_a_region_about_the_start(region, order, optimizer):
    ascent = make_ascent("mlp", region=region, radius=0.1, optimizer=optimizer, step_size=50.0)
    origin = alpha_of(ascent)
    ascent.run(0)
    assert np.linalg.norm(alpha_of(ascent) - origin, order) == pytest.approx(0.1, rel=1e-4)


@REGIONS
def test_redrawn_weights_are_uniform_in_the_region(region, order):
    ascent, offsets = make_ascent("mlp", region=region, radius=0.5, redraw=True, step_size=0.0), []
    origin = alpha_of(ascent)
    for _ in range(400):
        ascent.run(0)
        offsets.append(alpha_of(ascent) - origin)
    volumes = (np.linalg.norm(offsets, order, axis=1) / 0.5) ** len(origin)
    assert stats.kstest(volumes, "uniform").pvalue > 1e-6
    assert stats.ttest_1samp(np.ravel(offsets), 0).pvalue > 1e-6


def test_without_redrawing_an_iteration_goes_on_with_a_shorter_step():
    ascent = make_ascent(redraw=False, step_size=0.1, half_life=2)
    for iteration in (0, 2):
        ascent.run(iteration)
    expected = (0.1 + 0.05) * (EXPERT - LEARNER) / (1 - GAMMA)
    np.testing.assert_allclose(ascent.reward.table(), expected, atol=1e-6)


def test_your_objective_and_optimiser_take_the_step():
    ascent = make_ascent(
        objective=lambda point: point.values.dot(point.expert),
        optimizer=lambda weights, lr: torch.optim.SGD(weights, lr, momentum=0.5),
        steps=2,
        step_size=0.1,
    )
    ascent.run(0)
    np.testing.assert_allclose(ascent.reward.table(), 0.25 * EXPERT / (1 - GAMMA), atol=1e-6)


def test_the_absorbing_reward_does_not_drift_while_nobody_reaches_that_state():
    ascent = make_ascent("mlp", L2(mu=0.1), optimizer="adam", step_size=0.1)
    ascent.expert = Fixed(np.append(np.full(8, 1 / 8), 0))
    ascent.run(0)
    learned, ascent.learner = ascent.reward.absorbing.item(), ascent.expert
    for _ in range(20):
        ascent.run(0)
    assert ascent.reward.absorbing.item() == learned < 0


def test_continuous_batches_keep_each_sides_weights_on_its_own_steps_and_endings():
    reward = randomized(NetworkReward(Spaces.of(SpaceEnv(spaces.Box(-9, 9, (1,))))))

    def one_step(seen, action, reached, weight, end_weight):
        columns = [[seen]], [[action]], [[reached]], [[weight]], [end_weight]
        return Steps(*map(torch.tensor, columns), num_endings=int(end_weight > 0))

    batches = one_step(7.0, 1, 3.0, 1.0, 0.0), one_step(8.0, 2, 4.0, 0.25, 0.75)
    values, expert, learner = scored(reward, L2(), *batches)
    ending = reward.ending_score(torch.tensor([[4.0]])).item()
    assert values.tolist() == pytest.approx(
        [reward.predict([7], 6), reward.predict([8], 7), ending], rel=1e-4
    )
    assert (expert.tolist(), learner.tolist()) == ([1, 0, 0], [0, 0.25, 0.75])


def test_the_reward_is_trained_on_the_inputs_that_the_regulariser_perturbed():
    class Shifting(L2):
        def perturb(self, inputs):
            return inputs + 1

    reward = randomized(NetworkReward(Spaces.of(SpaceEnv(spaces.Box(-9, 9, (1,))))))
    place, one = torch.zeros(1, 1), torch.ones(1, 1)
    here, there = (Steps(x, one.long(), x, one, one[0], 1) for x in (place, place + 1))
    assert torch.equal(
        scored(reward, Shifting(), here, here)[0], scored(reward, L2(), there, there)[0]
    )

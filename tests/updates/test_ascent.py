"""The reward step: its objective, gradient, best responses and region."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special, stats
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from tests.parts import problem_of, randomized
from tests.truth import SEEDS, random_env
from torchgail import L2, Combined, RewardAscent, VisitWeighted
from torchgail.models.networks import seeded_torch
from torchgail.models.optimizer import trainable
from torchgail.models.rewards import REWARDS
from torchgail.sampling.batches import Visits, align
from torchgail.spaces import Leaf, Spaces
from torchgail.updates.ascent import project_ball, project_box

GAMMA = 0.8
EXPERT, LEARNER = np.random.default_rng(0).dirichlet(np.full(9, 10.0), 2)
BATCH = Visits(np.arange(4), EXPERT), Visits(np.arange(4), LEARNER)
SIZES = {"mlp": {"hidden": [3, 2]}, "linear": {"features": 3}, "table": {}}


def make_ascent(kind="table", regularizer=None, **options):
    problem = problem_of(random_env(0), GAMMA)
    with seeded_torch(problem.rng):
        reward = REWARDS[kind](problem.spaces, **SIZES[kind])
    options = {"optimizer": "plain", "objective": "value", "radius": 1e3, **options}
    regularizer = (regularizer or L2(mu=1e-9)).prepared(problem)
    return RewardAscent(**options).prepared(problem, reward, regularizer)


def alpha_of(ascent):
    return parameters_to_vector(trainable(ascent.reward)).detach().double().numpy()


@pytest.mark.parametrize("kind", SIZES)
@pytest.mark.parametrize("objective", ["value", "logistic"])
def test_a_plain_step_follows_the_finite_difference_gradient_of_the_objective(kind, objective):
    regularizer = Combined(mu=0.3, kappa=0.7, weighting="both")
    ascent = make_ascent(kind, regularizer, objective=objective, step_size=1.0)
    origin = alpha_of(ascent)
    randomized(ascent.reward)
    start, reported = alpha_of(ascent), ascent.step(*BATCH).objective.item()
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
        (VisitWeighted(kappa=0.0), "logistic", np.log(EXPERT / LEARNER)),
    ],
    ids=["l2", "both", "expert", "logistic"],
)
def test_ascent_reaches_the_closed_form_best_response(regularizer, objective, best):
    ascent = make_ascent("table", regularizer, objective=objective, step_size=0.4)
    for _ in range(200):
        ascent.step(*BATCH)
    np.testing.assert_allclose(ascent.reward.table(), best, atol=1e-3)


@given(SEEDS, st.floats(0.1, 4))
def test_projections_are_the_nearest_points_of_their_regions(seed, radius):
    point = np.random.default_rng(seed).normal(size=4)
    problem = {"fun": lambda x: ((x - point) ** 2).sum(), "x0": np.zeros(4), "tol": 1e-12}
    ball = optimize.minimize(
        **problem, constraints={"type": "ineq", "fun": lambda x: radius**2 - x @ x}
    )
    box = optimize.minimize(**problem, bounds=[(-radius, radius)] * 4)
    np.testing.assert_allclose(project_ball(torch.tensor(point), radius), ball.x, atol=1e-4)
    np.testing.assert_allclose(project_box(torch.tensor(point), radius), box.x, atol=1e-4)


REGIONS = pytest.mark.parametrize(("region", "order"), [("ball", 2), ("box", np.inf)])


@REGIONS
@pytest.mark.parametrize("optimizer", ["plain", "adam"])
def test_a_long_step_stops_at_the_edge_of_a_region_about_the_start(region, order, optimizer):
    ascent = make_ascent("mlp", region=region, radius=0.1, optimizer=optimizer, step_size=50.0)
    origin = alpha_of(ascent)
    ascent.step(*BATCH)
    assert np.linalg.norm(alpha_of(ascent) - origin, order) == pytest.approx(0.1, rel=1e-4)


@REGIONS
def test_redrawn_weights_are_uniform_in_the_region(region, order):
    ascent, offsets = make_ascent("mlp", region=region, radius=0.5, redraw=True), []
    origin = alpha_of(ascent)
    for _ in range(400):
        ascent.begin()
        offsets.append(alpha_of(ascent) - origin)
    volumes = (np.linalg.norm(offsets, order, axis=1) / 0.5) ** len(origin)
    assert stats.kstest(volumes, "uniform").pvalue > 1e-6
    assert stats.ttest_1samp(np.ravel(offsets), 0).pvalue > 1e-6


def test_without_redrawing_an_iteration_starts_from_the_last_weights():
    ascent = make_ascent(redraw=False)
    ascent.step(*BATCH)
    last = alpha_of(ascent)
    ascent.begin()
    np.testing.assert_array_equal(alpha_of(ascent), last)


def test_the_absorbing_reward_does_not_drift_while_nobody_reaches_that_state():
    ascent = make_ascent("mlp", L2(mu=0.1), optimizer="adam", step_size=0.1)
    alive, dying = Visits(np.arange(4), np.append(np.full(8, 1 / 8), 0)), BATCH[1]
    ascent.step(alive, dying)
    learned = ascent.reward.absorbing.item()
    for _ in range(20):
        ascent.step(alive, alive)
    assert ascent.reward.absorbing.item() == learned < 0


def test_aligning_continuous_batches_keeps_each_sides_weights_on_its_own_inputs():
    spaces = Spaces((Leaf((), (1,), "float32"),), num_actions=2, first_action=0)
    expert = Visits(np.array([[7.0]]), np.array([1, 2, 3]))
    learner = Visits(np.array([[8.0]]), np.array([4, 5, 6]))
    inputs, weights = align(spaces, expert, learner)
    assert inputs.tolist() == [[7], [8]]
    assert weights.tolist() == [[1, 2, 0, 0, 3], [0, 0, 4, 5, 6]]

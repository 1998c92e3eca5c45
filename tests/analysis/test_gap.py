"""The gap against a duality certificate, a general optimiser and its own definition."""

import sys
from functools import partial

import cvxpy as cp
import numpy as np
import pytest
import torch
from scipy.optimize import minimize
from scipy.special import logsumexp, xlogy

import torchgail
from tests.analysis.small_problems import (
    ACTIONS,
    GAMMA,
    PAIRS,
    STATES,
    SmallMDP,
    rewards_of_weights,
    set_policy,
)
from torchgail.analysis import gap as gap_module
from torchgail.analysis.gap import TrackGap, optimality_gap, return_loss_bound

MU, KAPPA, EPSILON = 0.3, 0.5, 0.2
TIGHT = {"solver": "CLARABEL", "tol_gap_abs": 1e-10, "tol_gap_rel": 1e-10, "tol_feas": 1e-10}


def combined(weighting="expert"):
    epsilon = EPSILON if weighting == "expert" else None
    return torchgail.Combined(mu=MU, kappa=KAPPA, epsilon=epsilon, weighting=weighting)


class Certificate:
    """Brackets g* between g at one policy and min_θ F at one reward, by weak duality."""

    def __init__(self, mdp, trainer, expert, entropy):
        self.mdp, self.expert, self.entropy, self.ascent = (
            mdp,
            expert,
            entropy,
            trainer.settings.ascent,
        )
        units = torch.eye(len(trainer.ascent.origin), dtype=torch.float64)
        self.features = np.array([rewards_of_weights(trainer)(unit).numpy() for unit in units]).T
        weights = KAPPA * (expert + EPSILON / PAIRS) / (1 - GAMMA)
        self.hessian = MU * np.eye(len(units)) + self.features.T * weights @ self.features

    def slope(self, occupancy):
        return self.features.T @ (self.expert - occupancy) / (1 - GAMMA)

    def g(self, policy):
        occupancy, x = self.mdp.occupancy(policy), cp.Variable(len(self.hessian))
        inside = cp.norm(x, 2 if self.ascent.region == "ball" else "inf") <= self.ascent.radius
        value = self.slope(occupancy) @ x - cp.quad_form(x, self.hessian) / 2
        certainty = xlogy(occupancy[:-1], ACTIONS * policy.ravel()).sum() / (1 - GAMMA)
        return cp.Problem(cp.Maximize(value), [inside]).solve(**TIGHT) + self.entropy * certainty

    def best_response(self, x):
        rewards, values = self.features @ x, np.zeros(STATES)
        for _ in range(200):
            following = self.mdp.moves @ np.append(values, rewards[-1] / (1 - GAMMA))
            q = rewards[:-1].reshape(STATES, ACTIONS) + GAMMA * following
            values = q.max(1)
            if self.entropy:
                values = self.entropy * logsumexp(q / self.entropy, 1, 1 / ACTIONS)
        separation = self.expert @ rewards / (1 - GAMMA) - self.mdp.start @ values
        return separation - x @ self.hessian @ x / 2

    def bracket(self):
        """Find the policy and the reward from the program over occupancies."""
        size, (flow, restarts) = len(self.hessian), self.mdp.flow()
        occupancy, x, u = cp.Variable(PAIRS, nonneg=True), cp.Variable(size), cp.Variable(size)
        support = self.ascent.radius * cp.norm(u, 2 if self.ascent.region == "ball" else 1)
        value = cp.quad_form(x, self.hessian) / 2 + support
        if self.entropy:
            uniform = np.kron(np.eye(STATES), np.full((ACTIONS, ACTIONS), 1 / ACTIONS))
            certainty = cp.sum(cp.rel_entr(occupancy[:-1], uniform @ occupancy[:-1]))
            value += self.entropy * certainty / (1 - GAMMA)
        optimal = self.hessian @ x + u == self.slope(occupancy)
        cp.Problem(cp.Minimize(value), [flow @ occupancy == restarts, optimal]).solve(**TIGHT)
        pairs = occupancy.value[:-1].reshape(STATES, ACTIONS)
        return self.best_response(-optimal.dual_value), self.g(pairs / pairs.sum(1, keepdims=True))


@pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
@pytest.mark.parametrize("entropy", [0.0, 0.2])
@pytest.mark.parametrize("is_recorded", [False, True])
@pytest.mark.parametrize(
    ("seed", "reward", "region", "radius"),
    [
        (0, "table", "ball", 100.0),
        (1, "table", "ball", 0.3),
        (2, "table", "box", 0.2),
        (3, partial(torchgail.LinearReward, features=2), "ball", 0.1),
        (4, partial(torchgail.LinearReward, features=2), "box", 0.05),
        (5, partial(torchgail.LinearReward, features=8), "box", 100.0),
    ],
)
def test_linear_gap_matches_a_duality_certificate(
    seed, reward, region, radius, is_recorded, entropy
):
    mdp = SmallMDP(seed)
    demos, expert = None, mdp.occupancy(mdp.expert)
    if is_recorded:
        demos = mdp.demos()
        mass, absorbed = demos.occupancy(GAMMA)
        pairs = demos.observations * ACTIONS + demos.actions
        expert = np.append(np.bincount(pairs, mass, PAIRS - 1), absorbed)
    trainer = mdp.trainer(
        demos, reward=reward, regularizer=combined(), region=region, radius=radius, entropy=entropy
    )
    set_policy(trainer, policy := mdp.random_policy())
    certificate = Certificate(mdp, trainer, expert, entropy)
    lowest, highest = certificate.bracket()
    gap, g = optimality_gap(trainer), certificate.g(policy)
    assert not gap.is_lower_bound
    assert gap.value == pytest.approx(g - lowest, abs=1e-6)
    assert gap.value == pytest.approx(g - highest, abs=1e-6)
    if reward == "table":
        assert (lowest > 1e-4) == (is_recorded or entropy > 0)


def test_without_a_regulariser_the_gap_over_a_box_is_the_return_loss_bound():
    mdp = SmallMDP(0)
    nothing = torchgail.VisitWeighted(kappa=0.0, weighting="expert")
    trainer = mdp.trainer(regularizer=nothing, region="box", radius=1.0)
    distance = np.abs(mdp.occupancy(mdp.expert) - mdp.occupancy(trainer.policy.table())).sum() / 2
    assert optimality_gap(trainer).value == pytest.approx(return_loss_bound(distance, GAMMA))


@pytest.mark.parametrize(
    ("reward", "regularizer", "is_lower_bound"),
    [
        (partial(torchgail.SmoothReward, width=4), torchgail.Concave(mu=0.5), False),
        (partial(torchgail.SmoothReward, width=4), torchgail.L2(mu=2.0), True),
        (partial(torchgail.NetworkReward, hidden=[4]), torchgail.L2(mu=5.0), True),
    ],
)
def test_network_gap_matches_a_general_optimiser(reward, regularizer, is_lower_bound):
    mdp = SmallMDP(1)
    trainer = mdp.trainer(reward=reward, regularizer=regularizer, region="box", radius=0.05)
    difference = mdp.occupancy(mdp.expert) - mdp.occupancy(trainer.policy.table())
    rewards, size = rewards_of_weights(trainer), len(trainer.ascent.origin)

    def loss(x):
        separation = difference @ rewards(torch.from_numpy(x)).numpy() / (1 - GAMMA)
        return trainer.regularizer.strength / 2 * x @ x - separation

    best = minimize(loss, np.zeros(size), bounds=[(-0.05, 0.05)] * size, tol=1e-12)
    assert optimality_gap(trainer) == (pytest.approx(-best.fun, abs=1e-6), is_lower_bound)


@pytest.mark.parametrize("reward", ["table", "linear", "mlp", "smooth"])
def test_the_expert_has_no_gap(reward):
    mdp = SmallMDP(2)
    trainer = mdp.trainer(reward=reward, regularizer=combined()).train(2)
    set_policy(trainer, mdp.expert)
    assert optimality_gap(trainer).value == pytest.approx(0, abs=1e-9)


def test_the_gap_is_none_where_it_is_unknown(monkeypatch):
    class Quartic(torchgail.L2):
        def penalty(self, point):
            return (point.displacement - 1).pow(4).sum()

    mdp = SmallMDP(0)
    unknown = [
        torchgail.BCTrainer(mdp.env(), mdp.demos()),
        mdp.trainer(mdp.demos(), q="critic"),
        mdp.trainer(regularizer=combined("both")),
        mdp.trainer(regularizer=Quartic()),
        mdp.trainer(ascent=torchgail.RewardAscent(objective="logistic")),
        mdp.trainer(reward="mlp", entropy=0.1),
        mdp.trainer(mdp.demos(), reward="mlp"),
        mdp.trainer(reward=mdp.trainer().train(1).reward),
    ]
    assert [optimality_gap(trainer) for trainer in unknown] == [None] * len(unknown)
    monkeypatch.setitem(sys.modules, "cvxpy", None)
    assert optimality_gap(mdp.trainer(entropy=0.1)) is None
    assert optimality_gap(mdp.trainer()) is not None
    monkeypatch.setattr(gap_module, "MAX_GAP_PAIRS", PAIRS - 2)
    assert optimality_gap(mdp.trainer()) is None


def test_tracking_leaves_training_as_it_was():
    plain = SmallMDP(0).trainer(reward="mlp").train(3)
    tracked = SmallMDP(0).trainer(reward="mlp").train(3, [TrackGap(2)])
    assert np.array_equal(plain.policy.table(), tracked.policy.table())
    assert np.array_equal(plain.reward.table(), tracked.reward.table())


@pytest.mark.parametrize(("every", "measured"), [(1, [0, 1, 2, 3, 4]), (2, [0, 0, 2, 2, 4])])
def test_the_running_mean_starts_at_the_first_policy_and_survives_a_snapshot(every, measured):
    trainer, tracker = SmallMDP(0).trainer(iterations=5), TrackGap(every)
    gaps = [optimality_gap(trainer).value]
    for _ in range(5):
        tracker(trainer, stats := trainer.step())
        state, tracker = tracker.state_dict(), TrackGap(every)
        tracker.load_state_dict(state)
        gaps.append(optimality_gap(trainer).value)
    expected = {"gap/last": gaps[5], "gap/mean": np.mean(np.take(gaps, measured))}
    assert stats.metrics == pytest.approx(expected | {"gap/is_lower_bound": 0})


def test_tracking_an_unknown_gap_writes_nothing():
    trainer = SmallMDP(0).trainer(regularizer=combined("both"))
    TrackGap()(trainer, stats := trainer.step())
    assert not stats.metrics

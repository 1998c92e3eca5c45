"""`preset="paper"` follows Algorithms 1 to 3, and `preset="theorem"` adds the theorems' steps."""

import math

import gymnasium as gym
import numpy as np
import pytest

import torchgail
from tests.analysis.small_problems import ACTIONS, GAMMA, PAIRS, STATES, SmallMDP
from torchgail.analysis.constants import measure_assumptions
from torchgail.analysis.gap import optimality_gap
from torchgail.theory.theorems import AssumptionWarning

STEPS = {
    "ppg": torchgail.PPG(),
    "fwpg": torchgail.FWPG(),
    "trpo": torchgail.TRPO(),
    "trpo_reg": torchgail.TRPO(entropy=0.25),
    "npg": torchgail.NPG(),
}


def paper_trainer(step, reward="table", **options):
    mdp = SmallMDP(0)
    options |= {"preset": "theorem", "gamma": GAMMA, "iterations": 4, "reward": reward}
    return torchgail.Trainer(mdp.env(), mdp.expert, step, **options)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("algo", STEPS)
def test_each_variant_takes_its_theorems_steps_and_closes_the_gap(algo):
    trainer = paper_trainer(STEPS[algo])
    ascent, times = trainer.settings.ascent, np.arange(4)
    assert (ascent.optimizer, ascent.redraw, type(trainer.settings.q)) == (
        "plain",
        True,
        torchgail.EstQ,
    )
    assert ascent.step_size == pytest.approx(1 / (4 * trainer.regularizer.mu))
    expected = {
        "ppg": measure_assumptions(trainer).steps["ppg_step_size"].value,
        "trpo_reg": 1 / (0.25 * (times + 2)),
    }.get(algo, (1 - GAMMA) / 2)
    assert trainer.policy_step.step_size_at(times) == pytest.approx(expected)
    before = optimality_gap(trainer).value
    assert optimality_gap(trainer.train()).value < before


def test_algorithm_3_takes_theorem_5s_step():
    step = paper_trainer(torchgail.NPG(damping=0.5)).policy_step
    assert (step.solver, step.max_kl) == ("sa", math.inf)
    assert step.solver_step_size == pytest.approx(0.5 / (4 * 2.5**2))
    network = paper_trainer(torchgail.NPG(damping=0.5), policy="mlp").policy_step
    assert 0 < network.solver_step_size < 0.5 / (4 * 0.5**2)


def test_an_iteration_matches_algorithm_1_written_out():
    mdp, exact = SmallMDP(0), torchgail.Sampling(gradients="exact")
    trainer = paper_trainer(torchgail.TRPO(), q="exact", sampling=exact)
    policy, mu = trainer.policy.table(), trainer.regularizer.mu
    slope = (mdp.occupancy(mdp.expert) - mdp.occupancy(policy)) / (1 - GAMMA)
    alpha, q = np.zeros(PAIRS), np.zeros((STATES, ACTIONS))
    for _ in range(trainer.settings.ascent.steps):
        alpha += (slope - mu * alpha) / (4 * mu)
        alpha /= max(1, np.linalg.norm(alpha) / trainer.settings.ascent.radius)
    for _ in range(200):
        values = np.append((policy * q).sum(1), alpha[-1] / (1 - GAMMA))
        q = alpha[:-1].reshape(q.shape) + GAMMA * mdp.moves @ values
    policy *= np.exp((1 - GAMMA) / 2 * q)
    trainer.step()
    assert trainer.policy.table() == pytest.approx(policy / policy.sum(1, keepdims=True), abs=1e-6)


def test_the_default_network_runs_and_says_what_is_not_guaranteed():
    env = gym.make("FrozenLake8x8-v1")
    with pytest.warns(AssumptionWarning, match="estimated, not proved.*Lemma 5"):
        trainer = torchgail.TRPOTrainer(env, torchgail.builtin_expert(env), preset="theorem")
    assert optimality_gap(trainer.train(2)).is_lower_bound


class OwnStep(torchgail.SimplexStep):
    pass


@pytest.mark.parametrize(
    ("step", "options", "message"),
    [
        (OwnStep(), {}, "No theorem gives a step size for OwnStep"),
        (torchgail.PPG(), {"policy": "mlp"}, "policy=direct"),
        (torchgail.TRPO(), {"reward": "smooth", "regularizer": torchgail.L2(mu=1e-4)}, "2 fails"),
        (torchgail.TRPO(), {"regularizer": torchgail.Combined(weighting="both")}, "the policy"),
        (torchgail.TRPO(), {"ascent": torchgail.RewardAscent(objective="logistic")}, "logistic"),
    ],
)
def test_a_theorem_without_a_value_is_an_error(step, options, message):
    with pytest.raises(torchgail.InputError, match=message):
        paper_trainer(step, **options)


def test_a_step_size_given_as_a_number_is_kept():
    assert paper_trainer(OwnStep(step_size=0.7)).policy_step.step_size == 0.7

"""Each test fails if one of the paper's three misprints is put back."""

import pytest

import torchgail
from torchgail.analysis.gap import optimality_gap
from torchgail.envs import Garnet

GAMMA = 0.9


def table_trainer(step, **options):
    env = Garnet(states=5, actions=3, branching=2)
    return torchgail.Trainer(
        env,
        torchgail.builtin_expert(env),
        step,
        preset="theorem",
        gamma=GAMMA,
        reward="table",
        regularizer=torchgail.L2(mu=1.0),
        ascent=torchgail.RewardAscent(steps=1, step_size=1.0),
        sampling=torchgail.Sampling(gradients="exact"),
        **options,
    )


def test_estq_weights_its_first_reward_by_one():
    """With r = 1, Q is 10. The printed weights γ^(t/2) give 9.49."""
    trainer = table_trainer(torchgail.TRPO(), q=torchgail.EstQ(rollouts=2_000))
    trainer.reward.weight.data.fill_(1)
    trainer.dynamics.collect(trainer.policy)
    q_values = trainer.dynamics.action_values(trainer.policy, trainer.reward, 0.0).q_values
    assert float(q_values.mean()) == pytest.approx(1 / (1 - GAMMA), abs=0.15)


@pytest.mark.parametrize("solver", ["sa", "cg"])
def test_the_natural_gradient_is_added(solver):
    """The printed θ − ηw walks away from the expert."""
    options = {"solver_step_size": 2.0} if solver == "sa" else {}
    step = torchgail.NPG(step_size=1.0, solver=solver, solver_steps=8, **options)
    trainer = table_trainer(step, q="exact")
    before = optimality_gap(trainer).value
    assert optimality_gap(trainer.train(20)).value < before / 4


def test_the_regularised_reward_subtracts_the_negative_entropy():
    """With the printed r + λω, Theorem 4's iteration stalls short of the optimum."""
    trainer = table_trainer(torchgail.TRPO(entropy=0.3), q="exact")
    assert optimality_gap(trainer.train(150)).value < 1e-6

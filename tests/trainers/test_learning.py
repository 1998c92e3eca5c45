"""With their defaults, the trainers become what the expert is, good or bad."""

from functools import partial

import gymnasium as gym
import numpy as np
import pytest

from tests.parts import TRAINERS, builtin_demos, policy_of
from tests.truth import random_env, random_probs, true_occupancy
from torchgail import (
    RewardAscent,
    Sampling,
    VisitWeighted,
    builtin_expert,
    evaluate,
    record_demonstrations,
)

ALGORITHMS = {**TRAINERS, "trpo_reg": partial(TRAINERS["trpo"], entropy=0.003)}
# The least return for trpo and npg, and for the others.
TARGETS = {
    "FrozenLake-v1": (0.73, 0.71),
    "FrozenLake8x8-v1": (0.85, 0.82),
    "CliffWalking-v1": (-13.1, -13.5),
    "Taxi-v4": (7.85, 7.5),
}


@pytest.mark.parametrize("objective", ["value", "logistic"])
def test_either_objective_recovers_a_stochastic_experts_occupancy(objective):
    env, expert = random_env(0), random_probs(0)
    trainer = TRAINERS["trpo"](
        env,
        policy_of(env, expert),
        gamma=0.8,
        step_size=0.2,
        half_life=np.inf,
        reward="table",
        regularizer=VisitWeighted(kappa=1.0 if objective == "value" else 0.0, epsilon=0.1),
        ascent=RewardAscent(
            objective=objective, optimizer="plain", step_size=0.5, half_life=np.inf, steps=4
        ),
        sampling=Sampling(gradients="exact"),
    )
    learned = true_occupancy(env, trainer.train(80).policy.table(), 0.8)
    np.testing.assert_allclose(learned, true_occupancy(env, expert, 0.8), atol=1e-3)


@pytest.mark.parametrize("q", ["exact", "critic"])
@pytest.mark.parametrize("algo", ["trpo", "npg"])
def test_from_an_expert_that_walks_into_a_hole_the_learner_walks_into_that_hole(algo, q):
    make = partial(gym.make, "FrozenLake-v1", is_slippery=False)
    down, right, far_hole = 1, 2, 7
    demos = record_demonstrations(lambda cell: down if cell == 3 else right, make, episodes=1)
    policy = TRAINERS[algo](make, demos, q=q).train(40).policy
    assert (
        record_demonstrations(policy, make, episodes=50).next_observations.tolist().count(far_hole)
        >= 48
    )


@pytest.mark.parametrize(
    "algo", [pytest.param(x, marks=[] if x == "trpo" else pytest.mark.slow) for x in TRAINERS]
)
def test_from_an_expert_that_always_pushes_left_the_learner_pushes_left_and_falls(algo):
    demos = record_demonstrations(lambda _: 0, "CartPole-v1", episodes=10)
    policy = TRAINERS[algo]("CartPole-v1", demos).train(30).policy
    assert policy.probs(demos.observations)[:, 0].mean() > 0.9
    assert evaluate(policy, "CartPole-v1").mean < 15


@pytest.mark.slow
@pytest.mark.parametrize("algo", ALGORITHMS)
@pytest.mark.parametrize("env_id", TARGETS)
def test_toy_text_tasks_are_learned_from_the_planned_expert(env_id, algo):
    env = gym.make(env_id, max_episode_steps=gym.spec(env_id).max_episode_steps or 200)
    policy = ALGORITHMS[algo](env, builtin_expert(env)).train().policy
    assert evaluate(policy, env).mean >= TARGETS[env_id][algo not in ("trpo", "npg")]


@pytest.mark.slow
@pytest.mark.parametrize("algo", TRAINERS)
def test_cartpole_is_learned_from_ten_episodes_within_200_000_steps(algo):
    trainer = TRAINERS[algo]("CartPole-v1", builtin_demos("CartPole-v1", episodes=10)).train()
    assert trainer.env_steps <= 200_000
    assert evaluate(trainer.policy, "CartPole-v1").mean >= 475

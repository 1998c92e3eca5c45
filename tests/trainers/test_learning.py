"""With their defaults, the trainers become what the expert is, good or bad."""

from functools import partial

import gymnasium as gym
import numpy as np
import pytest

from tests.parts import TRAINERS, builtin_demos, policy_of
from tests.truth import random_env, random_probs, true_occupancy
from torchgail import (
    BCTrainer,
    Critic,
    EstQ,
    RewardAscent,
    Sampling,
    VisitWeighted,
    builtin_expert,
    evaluate,
    record_demonstrations,
)
from torchgail.analysis.constants import measure_assumptions
from torchgail.envs import Garnet

UNCLONED = {"warm_start": False, "prior": 0}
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
    policy = TRAINERS[algo]("CartPole-v1", demos, **UNCLONED).train(100).policy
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
def test_a_table_matches_a_stochastic_expert(algo):
    env = Garnet(states=10, actions=3)
    expert = random_probs(0, 10, 3)
    learned = TRAINERS[algo](env, expert, gamma=0.9).train().policy.table()
    assert (
        np.abs(true_occupancy(env, learned, 0.9) - true_occupancy(env, expert, 0.9)).sum() / 2
        < 0.05
    )


@pytest.mark.slow
@pytest.mark.parametrize("algo", ["trpo", "trpo_reg"])
def test_the_papers_preset_learns(algo):
    env = gym.make("FrozenLake8x8-v1")
    trainer = ALGORITHMS[algo](env, builtin_expert(env), preset="paper").train()
    ascent = trainer.settings.ascent
    assert (ascent.optimizer, ascent.redraw, type(trainer.settings.q)) == ("plain", True, EstQ)
    assert measure_assumptions(trainer).assumption_2 == "proved"
    assert evaluate(trainer.policy, env).mean >= 0.8


@pytest.mark.slow
@pytest.mark.parametrize("algo", TRAINERS)
def test_cartpole_is_learned_from_one_episode_within_200_000_steps(algo):
    trainer = TRAINERS[algo]("CartPole-v1", builtin_demos("CartPole-v1", episodes=1)).train()
    assert trainer.env_steps <= 200_000
    assert evaluate(trainer.policy, "CartPole-v1").mean >= 475


class Corridor(gym.Env):
    """A walk to the far end. The expert is shown only from halfway, so the start has no label."""

    observation_space = gym.spaces.Box(0, 1, (1,))
    action_space = gym.spaces.Discrete(2)

    def __init__(self, start=0.0):
        self.start = start

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = self.start
        return np.float32([self.place]), {}

    def step(self, action):
        # The controls are reversed in the first half, so the expert's action is wrong there.
        forward = action == (self.place >= 0.5)
        self.place = np.clip(self.place + (0.125 if forward else -0.125), 0, 1)
        return np.float32([self.place]), -1.0, self.place == 1, False, {}


@pytest.mark.parametrize("has_critic", [True, False])
def test_only_the_critic_finds_the_way_to_the_demonstrated_states(has_critic):
    def make():
        return gym.wrappers.TimeLimit(Corridor(), 40)

    demos = record_demonstrations(lambda _: 1, Corridor(start=0.5), episodes=1)
    trainer = TRAINERS["trpo"](make, demos, q=None if has_critic else Critic(fit_rate=1e-12))
    assert (evaluate(trainer.train(120).policy, make, episodes=10).mean > -10) == has_critic


@pytest.mark.slow
def test_the_lander_lands_from_one_episode_with_no_cloning_where_cloning_does_not():
    env_id = "LunarLander-v3"
    demos = builtin_demos(env_id, episodes=1)
    trainers = BCTrainer(env_id, demos), TRAINERS["trpo"](env_id, demos, **UNCLONED)
    cloned, learned = (evaluate(x.train().policy, env_id, episodes=30).mean for x in trainers)
    assert learned > 200 > cloned


@pytest.mark.slow
def test_an_expert_that_often_acts_at_random_is_matched_in_its_odds():
    script, rng = builtin_expert("CartPole-v1"), np.random.default_rng(0)
    demos = record_demonstrations(
        lambda x: script(x) if rng.random() > 0.6 else int(rng.integers(2)),
        "CartPole-v1",
        episodes=50,
    )
    policy = TRAINERS["trpo"]("CartPole-v1", demos).train(300).policy
    probs = policy.probs(demos.observations)
    scripted = probs[np.arange(len(demos)), [script(x) for x in demos.observations]]
    assert (scripted.mean(), probs.max(1).mean()) == pytest.approx((0.7, 0.7), abs=0.03)
    assert evaluate(policy, "CartPole-v1").mean < 2 * demos.mean_return

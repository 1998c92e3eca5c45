"""Making an expert: GAIL's loop and policy steps, with the reward fitted to the environment's own.

The samplers drop the environment's reward, so a wrapper that only this module applies collects it.
"""

import copy
import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np
import torch

from torchgail.analysis.evaluation import Evaluator
from torchgail.demos.recording import record_demonstrations
from torchgail.environments import Env, EnvSource, make_env
from torchgail.errors import InputError
from torchgail.models.optimizer import Adam
from torchgail.models.policies import Policy, TablePolicy
from torchgail.models.regularizers import Regularizer, RewardPoint
from torchgail.models.rewards import Reward, TableReward
from torchgail.sampling.batches import Sampling, Visits
from torchgail.sampling.critic import Critic
from torchgail.spaces import Array, Spaces
from torchgail.trainers.base import Callback, StepStats
from torchgail.trainers.callbacks import is_due
from torchgail.trainers.loop import Trainer
from torchgail.updates.ascent import Ascended, RewardAscent
from torchgail.updates.policy_step import PolicyStep
from torchgail.updates.simplex import TRPO

ITERATIONS = 200
STEPS = 1024  # In each iteration.
FIT_RATE = 3e-3
EXPLORATION = 0.1
CONTESTS = 20  # How often the policy is scored, to keep the best.
CONTEST_EPISODES = 20

Step = tuple[Any, int, float]  # An observation, the action taken there, and its reward.


class RewardTap(gym.Wrapper[Any, Any, Any, Any]):
    """Appends every step to a list."""

    def __init__(self, env: Env, steps: list[Step]) -> None:
        super().__init__(env)
        self.steps = steps

    def reset(self, **kwargs: Any) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(**kwargs)
        self.observation = copy.deepcopy(observation)
        return observation, info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        outcome = self.env.step(action)
        self.steps.append((self.observation, action, float(outcome[1])))
        self.observation = copy.deepcopy(outcome[0])
        return outcome


@dataclass(kw_only=True, eq=False)
class RewardRegression(RewardAscent):
    """Takes the place of the ascent: least squares on the tapped rewards.

    The target is (r − mean)/rms over all steps so far, and the absorbing state's is that of r = 0.
    That changes no policy's rank, and suits the step sizes made for learned rewards.
    """

    tapped: list[Step]

    def start(self, reward: Reward, regularizer: Regularizer) -> None:
        self.reward, self.fitter = reward, Adam(reward)
        self.moments = np.zeros(3)  # Σ 1, Σ r and Σ r².
        self.totals = np.zeros((2, reward.spaces.num_states, reward.spaces.num_actions))

    def begin(self, iteration: int = 0) -> None:
        """Take in the steps of the rollout that has just ended."""
        spaces = self.problem.spaces
        observations, actions, paid = zip(*self.tapped, strict=True)
        self.tapped.clear()
        inputs, rewards = spaces.inputs(spaces.stack(observations)), np.array(paid)
        columns = np.array(actions) - spaces.first_action
        self.moments += [len(rewards), rewards.sum(), rewards @ rewards]
        self.batch = [self.problem.tensor(x) for x in (inputs, columns, self._scaled(rewards))]
        self.reward.absorbing.data.fill_(self._scaled(np.zeros(1)).item())
        if isinstance(self.reward, TableReward):
            np.add.at(self.totals[0], (inputs, columns), 1)
            np.add.at(self.totals[1], (inputs, columns), rewards)
            means = self.totals[1] / self.totals[0].clip(min=1)
            self.reward.weight.data.copy_(self.problem.tensor(self._scaled(means)))

    def step(self, expert: Visits, learner: Visits, policy: Policy | None = None) -> Ascended:
        inputs, columns, targets = self.batch
        fitted = self.reward(inputs).gather(1, columns[:, None]).ravel()
        error = (fitted - targets).square().mean()
        if not isinstance(self.reward, TableReward):
            self.fitter.minimize(error, FIT_RATE)
        weights = torch.full_like(fitted, 1 / len(fitted))
        return Ascended(
            -error.detach(), RewardPoint(weights[:0], fitted.detach(), weights, weights)
        )

    def _scaled(self, rewards: Array) -> Array:
        _, mean, square = self.moments / self.moments[0]
        scaled: Array = (rewards - mean) / (math.sqrt(square) or 1.0)
        return scaled


def train_expert(
    env: EnvSource,
    policy_step: PolicyStep | None = None,
    *,
    iterations: int = ITERATIONS,
    gamma: float = 0.99,
    seed: int = 0,
    callbacks: Iterable[Callback] = (),
) -> Policy:
    """Train on the environment's own reward, and return the best-scoring policy seen.

    Args:
        env: An id, or a function that makes the environment.
        policy_step: By default, `TRPO()`.
    """
    if isinstance(env, gym.Env):
        raise InputError("Training an expert needs several environments. Pass an id or a function.")
    evaluator, tapped = Evaluator(env), list[Step]()
    spaces = evaluator.spaces
    trainer = Trainer(
        lambda: RewardTap(make_env(env), tapped),
        _random_play(env, spaces, seed),
        policy_step or TRPO(),
        seed=seed,
        gamma=gamma,
        iterations=iterations,
        reward="table" if spaces.num_states else "mlp",
        ascent=RewardRegression(tapped=tapped),
        # A true reward may come much later than the action, so the critic has more to learn.
        q=Critic(horizon=50, fit_steps=40, expert_states=0, cautious_ends=False),
        sampling=Sampling(steps=STEPS),
    )
    best_score, best_policy = -math.inf, trainer.policy

    def keep_best(_: Trainer, stats: StepStats) -> None:
        nonlocal best_score, best_policy
        if is_due(trainer, None, CONTESTS):
            score = evaluator(trainer.policy, CONTEST_EPISODES, seed).mean
            stats.metrics["eval/return"] = score
            if score >= best_score:
                best_score, best_policy = score, copy.deepcopy(trainer.policy)

    trainer.train(callbacks=[keep_best, _keep_exploring, *callbacks])
    return best_policy


def _keep_exploring(trainer: Trainer, _: StepStats) -> None:
    """Blend a table with uniform for the first 2/3 of a run, or it drops actions on little data."""
    share = EXPLORATION * (1 - 1.5 * trainer.iteration / trainer.iterations)
    if isinstance(trainer.policy, TablePolicy) and share > 0:
        probs = trainer.policy.table()
        trainer.policy.assign(trainer.problem.tensor((1 - share) * probs + share / probs.shape[1]))


def _random_play(env: EnvSource, spaces: Spaces, seed: int) -> Any:
    """Stand in for demonstrations, which here only set the scale of the networks' inputs."""
    rng = np.random.default_rng(seed)
    return record_demonstrations(
        lambda _: spaces.first_action + rng.integers(spaces.num_actions),
        env,
        episodes=1,
        min_steps=STEPS,
        seed=seed,
    )

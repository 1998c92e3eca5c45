"""Making an expert: the one loop with the environment's own reward, and evaluation to choose."""

import copy
import math
from collections.abc import Iterable
from contextlib import closing
from typing import Any

import torch

from torchgail.analysis.comparison import trainer_evaluator
from torchgail.defaults import usual
from torchgail.environments import EnvSource, opened
from torchgail.models.policies import Policy, TablePolicy
from torchgail.models.rewards import TrueReward
from torchgail.sections import Sampling
from torchgail.spaces import Spaces
from torchgail.trainers.base import Callback, StepStats
from torchgail.trainers.callbacks import is_due
from torchgail.trainers.loop import Trainer
from torchgail.updates.policy_step import PolicyStep
from torchgail.updates.simplex import TRPO

EXPLORATION = 0.1
CONTESTS = 20  # How often the policy is scored, to keep the best.
CONTEST_EPISODES = 20


def train_expert(
    env: EnvSource,
    policy_step: PolicyStep | None = None,
    *,
    iterations: int | None = None,
    gamma: float | None = None,
    seed: int = usual("seed"),
    sampling: Sampling | None = None,
    callbacks: Iterable[Callback] = (),
) -> Policy:
    """Train on the environment's own reward, and return the best-scoring policy seen.

    Args:
        policy_step: By default, `TRPO()`.
        gamma: By default 0.99.
    """
    with opened(env) as instance:
        reward = TrueReward(Spaces.of(instance))
    options: dict[str, Any] = {
        "seed": seed,
        "gamma": gamma,
        "iterations": iterations,
        "sampling": sampling,
    }
    trainer = Trainer(env, None, policy_step or TRPO(), reward=reward, q="critic", **options)
    best_score, best_policy = -math.inf, trainer.policy

    def keep_best(_: Trainer, stats: StepStats) -> None:
        nonlocal best_score, best_policy
        if is_due(trainer, None, CONTESTS):
            score = evaluator(trainer.policy, CONTEST_EPISODES, seed).mean
            stats.metrics["eval/return"] = score
            if score >= best_score:
                best_score, best_policy = score, copy.deepcopy(trainer.policy)

    with trainer, closing(trainer_evaluator(trainer)) as evaluator:
        trainer.train(callbacks=[keep_best, _keep_exploring, *callbacks])
    return best_policy


def _keep_exploring(trainer: Trainer, _: StepStats) -> None:
    """Blend a table with uniform for the first 2/3 of a run, or it drops actions on little data."""
    share = EXPLORATION * (1 - 1.5 * trainer.iteration / trainer.iterations)
    if isinstance(trainer.policy, TablePolicy) and share > 0:
        probs = trainer.policy.table()
        trainer.policy.assign(torch.from_numpy((1 - share) * probs + share / probs.shape[1]))

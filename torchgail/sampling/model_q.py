"""Q on a finite model: solved exactly, or sampled by Algorithm 2."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch

from torchgail.mdp.model import FiniteMDP
from torchgail.mdp.solving import action_values
from torchgail.models.policies import TINY, Policy
from torchgail.models.rewards import Reward
from torchgail.options import COUNT, option
from torchgail.problem import Part
from torchgail.sampling.batches import ActionValues
from torchgail.sampling.kernels import estimate_q
from torchgail.sampling.model_chain import StateVisits
from torchgail.spaces import Array

TOLERANCE = 1e-5  # A large model's relative residual, far below the noise in a learned reward.


@dataclass(kw_only=True, eq=False)
class QEstimator(Part):
    group = "q"
    needs_model: ClassVar[bool] = True
    env_steps = 0

    def estimate(
        self, rollout: Any, policy: Policy, reward: Reward, entropy: float
    ) -> ActionValues:
        """Return Q of `policy` under r − λω(π), where λ is `entropy`."""
        raise NotImplementedError


def negative_entropy(log_probs: torch.Tensor) -> torch.Tensor:
    """Compute ω(π) = Σ π log π + log|A| for each row."""
    return (log_probs.exp() * log_probs).sum(-1) + float(np.log(log_probs.shape[-1]))


@dataclass(kw_only=True, eq=False)
class ModelQ(QEstimator):
    """Q at every state of a model."""

    def start(self, model: FiniteMDP) -> None:
        self.model = model

    def estimate(
        self, rollout: StateVisits, policy: Policy, reward: Reward, entropy: float
    ) -> ActionValues:
        tensor, rewards = self.problem.tensor, reward.table()
        log_probs = np.log(np.maximum(rollout.probs, TINY))
        if entropy:
            # The paper prints r + λω, which would reward certainty.
            penalty = entropy * negative_entropy(torch.from_numpy(log_probs)).numpy()
            rewards[:-1] -= np.repeat(penalty, self.model.num_actions)
        return ActionValues(
            inputs=policy.all_states(),
            log_probs=tensor(log_probs),
            q_values=tensor(self.solve(rollout, rewards)),
            weights=tensor(rollout.weights),
            trajectory=rollout.trajectory,
        )

    def solve(self, rollout: StateVisits, rewards: Array) -> Array:
        raise NotImplementedError


@dataclass(kw_only=True, eq=False)
class ExactQ(ModelQ):
    """Solves the Bellman equation: directly, or on a large model from the last solution."""

    saved = ("last",)

    def start(self, model: FiniteMDP) -> None:
        self.model = model
        self.last: Array | None = None

    def solve(self, rollout: StateVisits, rewards: Array) -> Array:
        gamma = self.problem.gamma
        self.last = action_values(self.model, rollout.probs, rewards, gamma, self.last, TOLERANCE)
        return self.last


@dataclass(kw_only=True, eq=False)
class EstQ(ModelQ):
    """Averages Algorithm 2 over one rollout for each visit to a state, and at least `rollouts`."""

    saved = ("env_steps",)

    rollouts: int = option(COUNT, 16, paper=1)

    def solve(self, rollout: StateVisits, rewards: Array) -> Array:
        model, q_values = self.model, np.empty(rollout.probs.shape)
        visits = np.bincount(rollout.trajectory, minlength=model.num_states)
        rollouts, gamma, rng = (
            np.maximum(visits, self.rollouts),
            self.problem.gamma,
            self.problem.rng,
        )
        self.env_steps += estimate_q(
            *model.outcome_arrays, rollout.probs, rewards, gamma, rollouts, q_values, rng
        )
        return q_values

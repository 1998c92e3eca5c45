"""Q from the trajectory alone."""

import math
from dataclasses import dataclass

from torchgail.models.policies import Policy
from torchgail.models.rewards import Reward
from torchgail.options import COUNT, FLAG, FRACTION, HORIZON, POSITIVE, WHOLE, option
from torchgail.sampling.batches import ActionValues
from torchgail.sampling.env_chain import Transitions
from torchgail.sampling.model_q import QEstimator
from torchgail.sampling.network_critic import NetworkCritic
from torchgail.sampling.table_critic import TableCritic


@dataclass(kw_only=True, eq=False)
class Critic(QEstimator):
    """A `TableCritic` on a finite space, and otherwise a `NetworkCritic` with these options.

    Attributes:
        horizon: Q is discounted by min(γ, 1 − 1/horizon), which trades bias for variance.
        trace: The λ of the λ-returns.
        fit_steps: The Adam steps on each rollout.
        fit_rate: Their learning rate.
        batch: The steps of the rollout in each of them.
        expert_states: How many demonstrated states join the rollout's for the policy step.
        cautious_ends: Value an ending at no more than its last step's reward, repeated. Crashes
            and landings share one absorbing state, and a crash would otherwise earn its reward.
    """

    needs_model = False
    saved = ("critic",)

    horizon: float = option(HORIZON, 30.0, paper=math.inf)
    trace: float = option(FRACTION, 0.9)
    fit_steps: int = option(COUNT, 4)
    fit_rate: float = option(POSITIVE, 3e-3)
    batch: int = option(COUNT, 128)
    expert_states: int = option(WHOLE, 512, paper=0, logistic=0)
    cautious_ends: bool = option(FLAG, True, paper=False)

    def start(self, model: None) -> None:
        is_finite = self.problem.spaces.num_states
        self.critic = TableCritic(self.problem) if is_finite else NetworkCritic(self)

    def estimate(
        self, rollout: Transitions, policy: Policy, reward: Reward, entropy: float
    ) -> ActionValues:
        return self.critic.estimate(rollout, policy, reward, entropy)

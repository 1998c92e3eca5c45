"""The critic of a continuous space."""

from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import mse_loss

from torchgail.models.networks import MLP, fit_input_scale, seeded_torch
from torchgail.models.optimizer import Adam
from torchgail.models.policies import Policy
from torchgail.models.rewards import Reward
from torchgail.sampling.batches import ActionValues
from torchgail.sampling.env_chain import Transitions
from torchgail.sampling.kernels import lambda_returns
from torchgail.sampling.model_q import negative_entropy
from torchgail.spaces import Array

if TYPE_CHECKING:
    from torchgail.sampling.critic import Critic


class NetworkCritic:
    """Q(s, ·) = r(s, ·) + C(s, ·). The reward is known, so only the continuation C is learned."""

    saved = ("network", "optimizer")

    def __init__(self, options: "Critic") -> None:
        self.options, self.problem = options, options.problem
        self.gamma = min(self.problem.gamma, 1 - 1 / options.horizon)
        with seeded_torch(self.problem.rng):
            self.network = MLP(self.problem.spaces, encoder=self.problem.encoder)
        fit_input_scale(self.network, self.problem.expert_inputs)
        self.optimizer = Adam(self.network.to(self.problem.device))

    def continuation(self, inputs: Tensor) -> Tensor:
        """Return C. What the actions share grows with the horizon, and their differences don't."""
        outputs = self.network.forward(inputs)
        return outputs.add(outputs.mean(1, keepdim=True), alpha=0.5 / (1 - self.gamma))

    def estimate(
        self, rollout: Transitions, policy: Policy, reward: Reward, entropy: float
    ) -> ActionValues:
        problem, expert_inputs = self.problem, self.problem.expert_inputs
        assert expert_inputs is not None
        chosen = problem.rng.integers(len(expert_inputs), size=self.options.expert_states)
        size, used = len(rollout.actions), len(rollout.actions) + len(chosen)
        # A step leads to its chain's next row, unless the chain restarted or paused there.
        is_last = rollout.ended | (np.arange(size) >= size - rollout.chains)
        following = np.where(is_last, used + is_last.cumsum() - 1, np.arange(size) + rollout.chains)
        parts = [rollout.inputs, expert_inputs[chosen], rollout.next_inputs[is_last]]
        inputs = problem.tensor(np.concatenate(parts))
        with torch.no_grad():
            log_probs, rewards = policy(inputs), reward(inputs)
            if entropy:
                rewards = rewards - entropy * negative_entropy(log_probs)[:, None]
            later = self.continuation(inputs)
            next_values = (log_probs.exp() * (rewards + later)).sum(1).cpu().numpy()[following]
            taken = (np.arange(size), rollout.actions)
            ending = self._ending_rewards(reward, rewards.cpu().numpy()[taken][rollout.terminated])
            next_values[rollout.terminated] = ending / (1 - self.gamma)
            predicted = later.cpu().numpy()[taken]
        targets = lambda_returns(
            next_values, predicted, rollout.ended, rollout.chains, self.gamma, self.options.trace
        )
        self._fit(inputs, problem.tensor(rollout.actions), problem.tensor(targets))
        with torch.no_grad():
            q_values = rewards[:used] + self.continuation(inputs[:used])
        weights = torch.full((used,), 1 / used, device=problem.device)
        return ActionValues(inputs[:used], log_probs[:used], q_values, weights, np.arange(size))

    def _ending_rewards(self, reward: Reward, last_rewards: Array) -> Array | float:
        absorbing = float(reward.absorbing)
        return last_rewards.clip(max=absorbing) if self.options.cautious_ends else absorbing

    def _fit(self, inputs: Tensor, actions: Tensor, targets: Tensor) -> None:
        options = self.options
        batches = self.problem.rng.integers(len(actions), size=(options.fit_steps, options.batch))
        for rows in self.problem.tensor(batches):
            fitted = self.continuation(inputs[rows]).gather(1, actions[rows, None]).ravel()
            self.optimizer.minimize(mse_loss(fitted, targets[rows]), options.fit_rate)

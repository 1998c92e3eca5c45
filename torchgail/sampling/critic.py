"""Q from the trajectory alone."""

from dataclasses import dataclass

import numpy as np
import torch

from torchgail.models.networks import MLP, fit_input_scale, seeded_torch
from torchgail.models.optimizer import Adam
from torchgail.models.policies import Policy
from torchgail.models.rewards import Reward
from torchgail.options import COUNT, FRACTION, LIMIT, NON_NEGATIVE, POSITIVE, WHOLE, option
from torchgail.sampling.batches import ActionValues
from torchgail.sampling.env_chain import Transitions
from torchgail.sampling.kernels import lambda_returns
from torchgail.sampling.model_q import QEstimator, negative_entropy
from torchgail.sampling.table_critic import TableCritic


@dataclass(kw_only=True, eq=False)
class Critic(QEstimator):
    needs_model = False
    saved = ("critic",)

    horizon: float = option(LIMIT, 20.0)
    trace: float = option(FRACTION, 0.9)
    fit_steps: int = option(COUNT, 4)
    fit_rate: float = option(POSITIVE, 3e-3)
    batch: int = option(COUNT, 256)
    expert_states: int = option(WHOLE, 0)
    correction: float = option(NON_NEGATIVE, 0.0)
    gain: float = option(NON_NEGATIVE, 1.0)

    def start(self, model: None) -> None:
        finite = self.problem.spaces.num_states
        self.critic = TableCritic(self.problem) if finite else NetworkCritic(self)

    def estimate(
        self, rollout: Transitions, policy: Policy, reward: Reward, entropy: float
    ) -> ActionValues:
        return self.critic.estimate(rollout, policy, reward, entropy)


class NetworkCritic:
    saved = ("network", "optimizer")

    def __init__(self, options: Critic) -> None:
        self.options, problem = options, options.problem
        self.gamma = min(problem.gamma, 1 - 1 / options.horizon)
        with seeded_torch(problem.rng):
            self.network = MLP(problem.spaces, encoder=problem.encoder)
        fit_input_scale(self.network, problem.expert_inputs)
        self.optimizer = Adam(self.network.to(problem.device))

    def continuation(self, inputs):
        out = self.network(inputs)
        return out + out.mean(1, keepdim=True) * (1 / (1 - self.gamma) / 2)

    def estimate(
        self, rollout: Transitions, policy: Policy, reward: Reward, entropy: float
    ) -> ActionValues:
        options, problem = self.options, self.options.problem
        size = len(rollout.actions)
        # A step's next state is the next step's state, unless the chain ended or paused there.
        last = rollout.ended.copy()
        last[-rollout.chains :] = True
        following = np.arange(size) + rollout.chains
        extra = problem.expert_inputs[
            problem.rng.integers(len(problem.expert_inputs), size=options.expert_states)
        ]
        used = size + len(extra)
        following[last] = used + np.arange(np.count_nonzero(last))
        inputs = problem.tensor(np.concatenate([rollout.inputs, extra, rollout.next_inputs[last]]))
        actions = problem.tensor(rollout.actions)[:, None]
        with torch.no_grad():
            log_probs, rewards = policy(inputs), reward(inputs)
            if entropy:
                rewards = rewards - entropy * negative_entropy(log_probs)[:, None]
            later = self.continuation(inputs)
            values = (log_probs.exp() * (rewards + later)).sum(1).cpu().numpy()[following]
            values[rollout.terminated] = float(reward.absorbing) / (1 - self.gamma)
            predicted = later[:size].gather(1, actions).ravel().cpu().numpy()
        targets = lambda_returns(
            values, predicted, rollout.ended, rollout.chains, self.gamma, options.trace
        )
        targets = problem.tensor(targets)[:, None]
        for rows in problem.tensor(
            problem.rng.integers(size, size=(options.fit_steps, options.batch))
        ):
            fitted = self.continuation(inputs[rows]).gather(1, actions[rows])
            self.optimizer.minimize(
                torch.nn.functional.mse_loss(fitted, targets[rows]), options.fit_rate
            )
        with torch.no_grad():
            later = self.continuation(inputs[:used])
            q_values = rewards[:used] + options.gain * later
            if options.correction:
                error = (targets - later[:size].gather(1, actions)) / log_probs[:size].gather(
                    1, actions
                ).exp().clamp(min=0.1)
                q_values[:size].scatter_add_(1, actions, options.correction * error)
        weights = torch.full((used,), 1 / used, device=problem.device)
        return ActionValues(inputs[:used], log_probs[:used], q_values, weights, np.arange(size))

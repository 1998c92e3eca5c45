"""The critic of a continuous space."""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import huber_loss

from torchgail.devices import take
from torchgail.models.networks import training
from torchgail.models.optimizer import Adam, decayed
from torchgail.models.policies import Policy
from torchgail.models.rewards import Reward
from torchgail.problem import Problem
from torchgail.rollouts.demo_steps import DemoSteps
from torchgail.rollouts.replay import Replay
from torchgail.rollouts.transitions import SEGMENT, Transitions
from torchgail.sections import Critic
from torchgail.spaces import Array
from torchgail.state import Stateful
from torchgail.steps import ActionValues, by_state, negative_entropy


def lambda_returns(one_step: Array, predicted: Array, ended: Array, decay: float) -> Array:
    """Compute yₜ = one_stepₜ + γλ (yₜ₊₁ − C(sₜ₊₁, aₜ₊₁)). Every array has shape [segments, steps].

    Args:
        one_step: γ V(sₜ₊₁), the one-step target of the continuation value C.
        predicted: C(sₜ, aₜ).
        ended: Where the trace is cut.
        decay: γλ.
    """
    targets, kept = one_step.copy(), decay * ~ended
    for t in reversed(range(targets.shape[1] - 1)):
        targets[:, t] += kept[:, t] * (targets[:, t + 1] - predicted[:, t + 1])
    return targets


class NetworkCritic(Stateful):
    """Q(s, ·) = r(s, ·) + C(s, ·). The reward is known, so only the continuation C is learned.

    It learns from new, replayed and demonstrated segments, all scored by today's reward. The
    expert's carry the value of finishing to a learner that has never finished. Its Huber loss
    accepts a little bias, so that the huge targets at endings do not drown the other steps.
    """

    saved = ("network", "optimizer", "fits")

    def __init__(
        self, problem: Problem, options: Critic, network: nn.Module, demos: DemoSteps | None
    ) -> None:
        self.problem, self.options, self.demos = problem, options, demos
        self.gamma = min(problem.gamma, 1 - 1 / options.horizon)
        self.scale = 1 / math.sqrt(1 - self.gamma)  # Between C's size and that of its differences.
        self.start_from(network)

    def start_from(self, network: nn.Module) -> None:
        self.network = network.to(self.problem.device).eval()
        self.optimizer, self.fits = Adam(self.network), 0

    def estimate(
        self, replay: Replay, policy: Policy, reward: Reward, entropy: float
    ) -> ActionValues:
        steps = replay.segments(self.options.replayed, self.options.endings)
        importance = replay.importance(steps, self.options.endings)
        if self.demos:
            shown = self.demos.segments(self.options.demonstrated, is_masked=not steps.masks.all())
            steps = Transitions.join(steps, shown)
            importance = np.append(importance, np.ones(len(shown.actions)))
        size, ended, space = len(steps.actions), steps.ended, self.problem.spaces.actions
        actions, legal = steps.actions.reshape(size, -1), None
        masks = np.concatenate([steps.masks, steps.next_masks[ended]])
        if not (masks.all() and space.is_real.all()):
            legal = self.problem.tensor(space.allowed(masks))
        # A step leads to the next row, unless its chain ended there.
        following = np.where(ended, size + ended.cumsum() - 1, np.arange(size) + 1)
        inputs = self.problem.inputs(np.concatenate([steps.inputs, steps.next_inputs[ended]]))
        with torch.no_grad():
            log_probs, rewards = policy(inputs, legal), space.grouped(reward(inputs))
            if entropy:
                rewards = rewards - entropy * negative_entropy(log_probs)[..., None]
            later = self.scale * self.network(inputs)
            values = by_state((log_probs.exp() * (rewards + space.grouped(later))).sum(-1))
            next_values = values.cpu().numpy()[following]
            if steps.terminated.any():
                last = steps.take(steps.terminated)
                endings = reward.ending(*map(self.problem.inputs, (last.inputs, last.next_inputs)))
                next_values[steps.terminated] = endings[:, 0].cpu().numpy() / (1 - self.gamma)
        one_step = reward.paid(steps.rewards) + self.gamma * next_values
        predicted = np.take_along_axis(later.cpu().numpy()[:size], actions, 1).mean(1)
        one_step, predicted, ended = (x.reshape(-1, SEGMENT) for x in (one_step, predicted, ended))
        targets = lambda_returns(one_step, predicted, ended, self.gamma * self.options.trace)
        self._fit(inputs, actions, targets.ravel() / self.scale, importance)
        with torch.no_grad():
            q_values = rewards[:size] + self.scale * space.grouped(self.network(inputs[:size]))
        weights = q_values.new_full((size,), (1 - replay.end_share) / size)
        found = ActionValues(inputs[:size], log_probs[:size], q_values, weights, np.arange(size))
        return found.within(None if legal is None else legal[:size])

    def _fit(self, inputs: Tensor, actions: Array, targets: Array, importance: Array) -> None:
        options, tensor = self.options, self.problem.tensor
        rate, self.fits = decayed(options.fit_rate, options.half_life, self.fits), self.fits + 1
        with training(self.network):
            for _ in range(options.fit_steps):
                rows = self.problem.rng.integers(len(actions), size=options.batch)
                fitted = self.network(take(inputs, rows)).gather(1, tensor(actions[rows])).mean(1)
                losses = huber_loss(fitted, tensor(targets[rows]), "none", options.huber)
                self.optimizer.minimize((losses * tensor(importance[rows])).mean(), rate)

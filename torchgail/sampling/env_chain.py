"""The restart chain on plain environments, through `reset` and `step` alone."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch

from torchgail.errors import InputError
from torchgail.models.policies import Policy
from torchgail.sampling.batches import Sampling, Visits, visits_of
from torchgail.sampling.env_batch import EnvBatch, GymnasiumBatch
from torchgail.spaces import Array


class Transitions(NamedTuple):
    """Steps of chains side by side, time major: row t·chains + c is step t of chain c.

    Attributes:
        actions: Counted from 0.
        next_inputs: What the step led to, before any restart.
        ended: Whether the chain restarted after the step, for whatever reason.
    """

    inputs: Array
    actions: Array
    next_inputs: Array
    terminated: Array
    ended: Array
    chains: int


class EnvChain:
    """Unbroken trajectories that restart with probability 1 − γ a step, and when an episode ends.

    A terminated chain would wait γ/(1 − γ) steps on average in the absorbing state. That mass is
    counted, and the chain restarts at once.
    """

    saved = ("envs", "inputs", "elapsed", "recent", "env_steps")

    def __init__(
        self, envs: EnvBatch, chains: int, sampling: Sampling, horizon: int | None
    ) -> None:
        self.envs, self.sampling, self.problem = envs, sampling, sampling.problem
        self.horizon = horizon or np.inf
        self.inputs = self.problem.spaces.inputs(envs.reset(np.ones(chains, bool)))
        self.elapsed = np.zeros(chains, np.int64)
        self.recent = [self.inputs[:0], np.zeros(0, np.int64), np.zeros(0, bool)]
        self.env_steps = 0

    @torch.no_grad()
    def rollout(self, policy: Policy) -> Transitions:
        spaces, rng, chains = self.problem.spaces, self.problem.rng, len(self.elapsed)
        length = -(-self.sampling.steps // chains)
        logits = self._logit_function(policy)
        noise = rng.gumbel(size=(length, chains, spaces.num_actions))
        restarts = rng.random((length, chains)) >= self.problem.gamma
        steps = []
        for time in range(length):
            inputs = self.inputs
            actions = (logits(inputs) + noise[time]).argmax(1)
            rows, terminated, truncated = self.envs.step(actions + spaces.first_action)
            self.inputs = next_inputs = spaces.inputs(rows)
            self.elapsed += 1
            ended = terminated | truncated | restarts[time] | (self.elapsed >= self.horizon)
            steps.append((inputs, actions, next_inputs, terminated, ended))
            self._restart(ended)
        columns = [np.concatenate(column) for column in zip(*steps, strict=True)]
        rollout = Transitions._make([*columns, chains])
        self._remember(rollout)
        return rollout

    def visits(self) -> Visits:
        """Draw on the latest rollouts: all their steps on a finite space, otherwise a sample."""
        spaces, gamma = self.problem.spaces, self.problem.gamma
        inputs, actions, terminated = self.recent
        absorbed = np.count_nonzero(terminated) * gamma / (1 - gamma)
        absorbing = absorbed / (absorbed + len(actions))
        if not spaces.num_states:
            rows = self.problem.rng.integers(len(actions), size=self.sampling.reward_batch)
            inputs, actions = inputs[rows], actions[rows]
        return visits_of(spaces, inputs, actions, (1 - absorbing) / len(actions), absorbing)

    def after_restore(self) -> None:
        """Bring environments back to their saved point, or to fresh episodes where they differ."""
        if isinstance(self.envs, GymnasiumBatch):
            rows, ended = self.envs.replay()
            differs = self.problem.spaces.inputs(rows) != self.inputs
            self._restart(ended | differs.reshape(len(rows), -1).any(1))

    def _logit_function(self, policy: Policy) -> Callable[[Array], Array]:
        if self.problem.spaces.num_states:
            table = policy.logits(policy.all_states()).cpu().numpy()
            return lambda states: table[states]
        return lambda inputs: policy.logits(self.problem.tensor(inputs)).cpu().numpy()

    def _restart(self, mask: Array) -> None:
        if np.count_nonzero(mask):
            self.inputs = self.inputs.copy()
            self.inputs[mask] = self.problem.spaces.inputs(self.envs.reset(mask))
            self.elapsed[mask] = 0

    def _remember(self, rollout: Transitions) -> None:
        if not (np.isfinite(rollout.inputs).all() and np.isfinite(rollout.next_inputs).all()):
            raise InputError(
                "The environment returned an observation with NaN or infinity. "
                "Correct it, or clip its observations with a wrapper."
            )
        self.env_steps += len(rollout.actions)
        kept = self.sampling.memory * len(rollout.actions)
        latest = (rollout.inputs, rollout.actions, rollout.terminated)
        self.recent = [
            np.concatenate(both)[-kept:] for both in zip(self.recent, latest, strict=True)
        ]

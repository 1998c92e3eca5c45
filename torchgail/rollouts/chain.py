"""Unbroken trajectories on plain environments, through `reset` and `step` alone."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch

from torchgail.errors import InputError
from torchgail.models.networks import device_of
from torchgail.models.policies import Policy
from torchgail.problem import Problem, as_inputs
from torchgail.rollouts.env_batch import EnvBatch
from torchgail.rollouts.transitions import Transitions
from torchgail.spaces import Array
from torchgail.state import Stateful


class EnvChain(Stateful):
    """Chains side by side, which start again at once when an episode ends.

    Args:
        horizon: Episodes are cut at this step.
        restarts: Also start again with probability 1 − γ a step, as the paper's chain P̃ does.
        keeps_rewards: Pass on the environment's rewards. Imitation gets zeros.
    """

    saved = ("envs", "inputs", "elapsed", "env_steps")

    def __init__(
        self,
        problem: Problem,
        envs: EnvBatch,
        horizon: int | None,
        *,
        restarts: bool,
        keeps_rewards: bool = False,
    ) -> None:
        self.problem, self.envs, self.horizon = problem, envs, horizon or np.inf
        self.survival, self.keeps_rewards = problem.gamma if restarts else 1.0, keeps_rewards
        self.inputs = problem.spaces.inputs(envs.reset(np.ones(envs.size, bool)))
        self.elapsed = np.zeros(envs.size, np.int64)
        self.env_steps = 0

    @torch.no_grad()
    def play(self, policy: Policy | None, steps: int, exploration: float = 0.0) -> Transitions:
        """Take at least `steps` steps in all: at random with no policy, or by this chance."""
        spaces, rng, chains = self.problem.spaces, self.problem.rng, self.envs.size
        length, logits = -(-steps // chains), self._logit_function(policy)
        noise = rng.gumbel(size=(length, chains, spaces.num_actions))
        if exploration:  # Noise that drowns the logits picks an action uniformly.
            noise[rng.random((length, chains)) < exploration] *= 1e30
        restarts = rng.random((length, chains)) >= self.survival
        played, rewards = [], np.zeros((length, chains))
        for time in range(length):
            inputs = self.inputs
            actions = (logits(inputs) + noise[time]).argmax(1)
            rows, terminated, truncated, paid = self.envs.step(actions + spaces.first_action)
            if self.keeps_rewards:
                rewards[time] = paid
            self.inputs = next_inputs = spaces.inputs(rows)
            self.elapsed += 1
            ended = terminated | truncated | restarts[time] | (self.elapsed >= self.horizon)
            played.append((inputs, actions, next_inputs, terminated, ended))
            self._restart(ended)
        rollout = Transitions._make(
            [*map(np.concatenate, zip(*played, strict=True)), rewards.ravel()]
        )
        if not (np.isfinite(rollout.inputs).all() and np.isfinite(rollout.next_inputs).all()):
            raise InputError(
                "The environment returned an observation with NaN or infinity. "
                "Correct it, or clip its observations with a wrapper."
            )
        self.env_steps += length * chains
        return rollout

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Bring environments back to their saved point, or to fresh episodes where they differ."""
        super().load_state_dict(state)
        self._restart(self.envs.differ_from(self.inputs))

    def _logit_function(self, policy: Policy | None) -> Callable[[Array], Array | float]:
        if policy is None:
            return lambda _: 0.0
        if self.problem.spaces.num_states:
            table = policy.logits(policy.all_states()).cpu().numpy()
            return lambda states: table[states]
        device = device_of(policy)
        return lambda inputs: policy.logits(as_inputs(inputs, device)).cpu().numpy()

    def _restart(self, mask: Array) -> None:
        if np.count_nonzero(mask):
            self.inputs = self.inputs.copy()
            self.inputs[mask] = self.problem.spaces.inputs(self.envs.reset(mask))
            self.elapsed[mask] = 0

"""Unbroken trajectories on plain environments, through `reset` and `step` alone."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch

from torchgail.devices import as_inputs
from torchgail.errors import EnvError
from torchgail.models.networks import device_of
from torchgail.models.policies import Policy
from torchgail.problem import Problem
from torchgail.rollouts.env_batch import EnvBatch
from torchgail.rollouts.transitions import Transitions
from torchgail.spaces import Array
from torchgail.state import Stateful
from torchgail.stepping import blaming_env


class Tick(NamedTuple):
    """One step of every chain, and which of them were idle, if any can be."""

    steps: Transitions
    idle: Any


class EnvChain(Stateful):
    """Chains side by side, which start again at once when an episode ends.

    Args:
        horizon: Episodes are cut at this step.
        restarts: Also start again with probability 1 − γ a step, as the paper's chain P̃ does.
    """

    saved = ("envs", "inputs", "elapsed", "env_steps")

    def __init__(
        self, problem: Problem, envs: EnvBatch, horizon: int | None, *, restarts: bool
    ) -> None:
        self.problem, self.envs, self.horizon = problem, envs, horizon or np.inf
        self.survival = problem.gamma if restarts else 1.0
        self.unmasked = problem.spaces.actions.unmasked(envs.size)
        rows, masks = envs.reset(np.ones(envs.size, bool))
        self.inputs, self.masks = problem.spaces.inputs(rows), self._or_unmasked(masks)
        self.elapsed = np.zeros(envs.size, np.int64)
        self.env_steps = 0

    def recover(self) -> Array:
        """Restart and mark the chains that a checkpoint, or an evaluation, has left elsewhere."""
        lost = self.envs.recover(self.inputs, masks := self.masks.copy())
        self.masks = self.unmasked if masks.all() else masks
        self._restart(lost)
        return lost

    @torch.no_grad()
    @blaming_env()
    def play(self, policy: Policy | None, steps: int, exploration: float = 0.0) -> Transitions:
        """Take at least `steps` steps in all: at random with no policy, or by this chance.

        If the environment fails, the saved state is as it was before.
        """
        rng, length = self.problem.rng, -(-steps // self.envs.size)
        before, rng_before = self.state_dict(), rng.bit_generator.state
        try:
            scores = self._score_function(policy)
            played = self._play(scores, length, exploration)
            while played[0].idle is not None and (missing := length - _fewest_real(played)) > 0:
                played += self._play(scores, missing, exploration)
            rollout = _real_steps(played, length)
            if not (np.isfinite(rollout.inputs).all() and np.isfinite(rollout.next_inputs).all()):
                raise EnvError(
                    "The environment returned an observation with NaN or infinity. "
                    "Correct it, or clip its observations with a wrapper."
                )
        except Exception:
            self.load_state_dict(before)
            rng.bit_generator.state = rng_before
            raise
        self.env_steps += len(played) * self.envs.size
        return rollout

    def _play(self, scores: Callable[[Array], Any], length: int, exploration: float) -> list[Tick]:
        spaces, rng, chains = self.problem.spaces, self.problem.rng, self.envs.size
        noise = rng.gumbel(size=(length, chains, *spaces.actions.layout))
        if exploration:  # Noise that drowns the scores picks a legal action uniformly.
            noise[rng.random((length, chains)) < exploration] *= 1e30
        restarts, played = rng.random((length, chains)) >= self.survival, []
        for time in range(length):
            inputs, masks, idle = self.inputs, self.masks, self.envs.idle
            binding = None if masks is self.unmasked else masks
            actions = spaces.actions.best(scores(inputs) + noise[time], binding)
            seen = self.envs.step(spaces.actions.raw(actions))
            self.inputs, self.masks = spaces.inputs(seen.rows), self._or_unmasked(seen.masks)
            self.elapsed = self.elapsed + 1
            is_cut = restarts[time] | (self.elapsed >= self.horizon)
            ended = seen.terminated | seen.truncated | is_cut
            if idle is not None:
                ended[idle] = self.elapsed[idle] = 0
            step = (inputs, actions, self.inputs, seen.terminated, ended, seen.rewards)
            played.append(Tick(Transitions(*step, masks, self.masks), idle))
            self._restart(ended)
        return played

    def _score_function(self, policy: Policy | None) -> Callable[[Array], Array | float]:
        if policy is None:
            return lambda _: 0.0
        if self.problem.spaces.num_states:
            table = policy.logits(policy.all_states()).cpu().numpy()
            return lambda states: table[states]
        device, grouped = device_of(policy), self.problem.spaces.actions.grouped
        return lambda inputs: grouped(policy.logits(as_inputs(inputs, device)).cpu().numpy())

    def _or_unmasked(self, masks: Array | None) -> Array:
        return self.unmasked if masks is None else masks

    def _restart(self, chosen: Array) -> None:
        if np.count_nonzero(chosen):
            rows, masks = self.envs.reset(chosen)
            self.inputs, self.elapsed = self.inputs.copy(), self.elapsed * ~chosen
            self.inputs[chosen] = self.problem.spaces.inputs(rows)
            if masks is not None or self.masks is not self.unmasked:
                self.masks = self.masks.copy()
                self.masks[chosen] = True if masks is None else masks


def _fewest_real(played: list[Tick]) -> int:
    return int(len(played) - np.sum([tick.idle for tick in played], 0).max())


def _real_steps(played: list[Tick], length: int) -> Transitions:
    """Keep each chain's first `length` steps that were not idle, time major."""
    steps, idle = zip(*played, strict=True)
    rollout = Transitions.join(*steps)
    if len(played) == length:
        return rollout
    chains, is_idle = len(idle[0]), np.array(idle)
    rollout = rollout.take(
        (is_idle.argsort(0, "stable")[:length] * chains + np.arange(chains)).ravel()
    )
    rollout.ended[-chains:] |= (~is_idle).sum(0) > length
    return rollout

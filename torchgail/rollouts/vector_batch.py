"""A user's `VectorEnv` as a batch with no autoreset."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode

from torchgail.errors import EnvError
from torchgail.spaces import Array, Spaces
from torchgail.stepping import EPISODE_CAP, Seen, observed, stacked_masks, stacked_rewards
from torchgail.vectors import VectorView, Views


class VectorBatch:
    """Where one copy cannot be reset alone, it is `idle` until its autoreset starts an episode.

    Its state cannot be saved, so after a checkpoint is loaded every copy starts anew.
    """

    idle: Array
    is_fresh: Array  # At the start of an episode.
    has_ended: Array
    waited: Array

    def __init__(
        self, view: VectorView, spaces: Spaces, rng: np.random.Generator, *, reads_rewards: bool
    ) -> None:
        self.view, self.spaces, self.rng, self.reads_rewards = view, spaces, rng, reads_rewards
        self.size = view.vector.num_envs
        self._start()

    def reset(self, chosen: Array) -> tuple[Array, Array | None]:
        if (wanted := chosen & ~self.is_fresh).any() and self.view.can_reset_some:
            self.view.reset_copies(chosen=wanted)
            self.has_ended = self.has_ended & ~wanted
        else:
            self.idle = self.idle | wanted
        return self._rows(self.view.current, chosen, self.idle)

    def step(self, actions: Array) -> Seen:
        view, was_idle = self.view, self.idle
        reached, rewards, terminated, truncated = view.step_copies(actions)
        is_same_step, ended = view.mode is AutoresetMode.SAME_STEP, terminated | truncated
        self.is_fresh, self.has_ended = ended if is_same_step else self.has_ended, ended
        self.idle = was_idle & ~self.is_fresh
        self.waited = np.where(self.idle, self.waited + 1, 0)
        if self.waited.max() > EPISODE_CAP:
            raise EnvError(
                "This VectorEnv cannot reset one copy alone, and its episodes do not end. Give "
                "each copy a time limit, or choose AutoresetMode.DISABLED."
            )
        for index in np.flatnonzero(was_idle):
            reached.observations[index], reached.masks[index] = (x[index] for x in view.current)
        paid = stacked_rewards(rewards, are_read=self.reads_rewards)
        return Seen(
            *self._rows(reached, np.ones(self.size, bool), ended), terminated, truncated, paid
        )

    def recover(self, inputs: Array, masks: Array) -> Array:
        if is_lost := self.view.holder != id(self):
            self._start()
        return np.full(self.size, is_lost)

    def state_dict(self) -> dict[str, Any]:
        return {}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self.view.holder = 0

    def _start(self) -> None:
        self.view.reset_copies(int(self.rng.integers(2**31)))
        self.view.holder = id(self)
        self.idle = np.zeros(self.size, bool)
        self.is_fresh, self.has_ended, self.waited = (
            ~self.idle,
            self.idle.copy(),
            np.zeros(self.size),
        )

    def _rows(self, views: Views, chosen: Array, has_ended: Array) -> tuple[Array, Array | None]:
        copies, actions = np.flatnonzero(chosen), self.spaces.actions
        masks = [
            None
            if views.masks[x] is None
            else actions.mask(views.masks[x], may_be_empty=has_ended[x])
            for x in copies
        ]
        rows = observed([views.observations[x] for x in copies], self.spaces)
        return rows, stacked_masks(masks, self.spaces)

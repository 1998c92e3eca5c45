"""A user's `VectorEnv`, in any autoreset mode."""

from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorEnv
from gymnasium.vector.utils import iterate

from torchgail.errors import EnvError, InputError
from torchgail.spaces import Array, Spaces

PENDING_TRIES = 10
HOLDER = "_torchgail_holder"  # The attribute of an environment that says who began its episode.


class Views(NamedTuple):
    """Each copy's raw observation, and its mask or None."""

    observations: list[Any]
    masks: list[Any]


class VectorView(gym.Env[Any, Any]):
    """Shows the first copy as an ordinary environment. Training steps them all.

    Attributes:
        can_reset_some: One copy can start again without disturbing the others.
        current: Where each copy is now, after any autoreset.
    """

    current: Views

    def __init__(self, vector: VectorEnv[Any, Any, Any]) -> None:
        self.vector, core = vector, vector.unwrapped
        self.observation_space = vector.single_observation_space
        self.action_space = vector.single_action_space
        stated = getattr(core, "autoreset_mode", vector.metadata.get("autoreset_mode"))
        self.mode = AutoresetMode(stated or AutoresetMode.NEXT_STEP)
        self._call = core.call if isinstance(core, SyncVectorEnv | AsyncVectorEnv) else None
        self.spec = (self._call and self._call("spec")[0]) or core.spec
        self.limit = getattr(core, "max_episode_steps", self.spec and self.spec.max_episode_steps)
        if self._call and self._call("has_wrapper_attr", "_max_episode_steps")[0]:
            self.limit = max(self._call("_max_episode_steps"))
        self._has_method = bool(self._call and self._call("has_wrapper_attr", "action_masks")[0])
        # With no shared memory, `reset` leaves an autoreset pending until a step has used it up.
        is_unshared = not getattr(core, "shared_memory", True)
        self._keeps_pending_resets = is_unshared and self.mode is AutoresetMode.NEXT_STEP
        # Vector wrappers and native classes mostly reset every copy, whatever they are asked.
        is_plain = vector is core and self._call and not self._keeps_pending_resets
        self.can_reset_some = bool(is_plain) or self.mode is AutoresetMode.DISABLED
        self._actions = Spaces.of(self).actions

    @property
    def holder(self) -> int:
        """Who began the episodes under way. The vector keeps it, as it may have many views."""
        return int(vars(self.vector.unwrapped).get(HOLDER, 0))

    @holder.setter
    def holder(self, holder: int) -> None:
        vars(self.vector.unwrapped)[HOLDER] = holder

    def reset_copies(self, seed: int | None = None, chosen: Array | None = None) -> Views:
        if chosen is None and self._keeps_pending_resets:
            for _ in range(PENDING_TRIES):
                self.current = self._views(*self.vector.reset())
                if not np.logical_or(*self.step_copies(self._first_legal())[2:]).any():
                    break
        options = None if chosen is None else {"reset_mask": chosen.copy()}
        fresh = self._views(*self.vector.reset(seed=seed, options=options))
        for index in () if chosen is None else np.flatnonzero(~chosen):
            fresh.observations[index], fresh.masks[index] = (x[index] for x in self.current)
        self.current = fresh
        return fresh

    def step_copies(self, actions: Array) -> tuple[Views, Array, Array, Array]:
        """Return what each step led to, before any autoreset, with its reward and end flags."""
        try:
            observations, rewards, terminated, truncated, infos = self.vector.step(actions)
        except (EOFError, ConnectionError, ValueError) as error:
            raise EnvError(
                f"The VectorEnv failed ({error!r}). A worker may have died, or an observation may "
                "not fit its space; step one copy alone to see."
            ) from error
        self.current = self._views(observations, infos)
        reached = Views(*map(list, self.current))
        was_reset = (terminated | truncated) & (self.mode is AutoresetMode.SAME_STEP)
        for index in np.flatnonzero(was_reset):
            if self.vector.unwrapped.single_observation_space != self.observation_space:
                raise InputError(
                    "A vector wrapper has changed the observations, but not the final ones of "
                    "SAME_STEP autoreset. Wrap each copy instead, or choose NEXT_STEP."
                )
            reached.observations[index] = _entry(infos, "final_obs", index)
            reached.masks[index] = (_entry(infos, "final_info", index) or {}).get("action_mask")
        return reached, rewards, terminated, truncated

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        self.holder = 0
        observations, masks = self.reset_copies(seed)
        return observations[0], {"action_mask": masks[0]}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        actions = self._first_legal()
        actions[0] = action
        (observations, masks), rewards, terminated, truncated = self.step_copies(actions)
        if self.mode is AutoresetMode.DISABLED and (terminated | truncated).any():
            self.reset_copies(chosen=terminated | truncated)
        return observations[0], rewards[0], terminated[0], truncated[0], {"action_mask": masks[0]}

    def close(self) -> None:
        self.vector.close()

    def _first_legal(self) -> Array:
        space = self._actions
        masks = [
            space.unmasked(1)[0] if x is None else space.mask(x, may_be_empty=True)
            for x in self.current.masks
        ]
        return space.raw(space.best(np.zeros((len(masks), *space.layout)), np.array(masks)))

    def _views(self, observations: Any, infos: dict[str, Any]) -> Views:
        masks = [_entry(infos, "action_mask", index) for index in range(self.vector.num_envs)]
        if self._has_method and self._call and all(mask is None for mask in masks):
            masks = list(self._call("action_masks"))
        return Views(list(iterate(self.vector.observation_space, observations)), masks)


def _entry(infos: Any, key: str, index: Any) -> Any:
    """Take one copy's entry from a dict of arrays, or from a list of dicts."""
    if isinstance(infos, list):
        return infos[index].get(key)
    if key not in infos or not infos.get(f"_{key}", {index: True})[index]:
        return None
    if isinstance(found := infos[key], dict):
        return {name: _entry(found, name, index) for name in found}
    return found[index]

"""An environment's transition table, and whether `step` is known to follow it."""

from typing import Any

import numpy as np
from gymnasium.envs.toy_text import CliffWalkingEnv, FrozenLakeEnv, TaxiEnv
from gymnasium.spaces import Discrete

from torchgail.environments import Env, is_unmodified
from torchgail.envs import Outcomes, TableEnv
from torchgail.spaces import Array, Spaces


def has_model(env: Env) -> bool:
    """Tell whether `env` does exactly what its transition table says."""
    core = env.unwrapped
    steps_from_table = any(
        isinstance(core, known)
        and all(
            getattr(getattr(core, method), "__func__", None) is getattr(known, method)
            for method in ("step", "reset")
        )
        for known in (TableEnv, FrozenLakeEnv, CliffWalkingEnv, TaxiEnv)
    )
    # A fickle passenger is hidden state that Taxi's table leaves out.
    return steps_from_table and is_unmodified(env) and not getattr(core, "fickle_passenger", False)


def read_outcomes(env: Env) -> Outcomes | None:
    """Return the table of a `TableEnv`, or a `P` in the style of Gymnasium's toy text."""
    core: Any = env.unwrapped
    states, actions = core.observation_space, core.action_space
    if not all(isinstance(space, Discrete) and space.start == 0 for space in (states, actions)):
        return None
    if isinstance(core, TableEnv):
        return core.outcomes if core.outcomes.probs.shape[:2] == (states.n, actions.n) else None
    try:
        table = core.P
        rows = [
            list(table[state][action]) for state in range(states.n) for action in range(actions.n)
        ]
        branches = max(map(len, rows))
        padded = np.array([row + [(0, 0, 0, 0)] * (branches - len(row)) for row in rows], float)
        probs, targets, rewards, ends = np.moveaxis(
            padded.reshape(states.n, actions.n, branches, 4), 3, 0
        )
    except (AttributeError, LookupError, TypeError, ValueError):  # None, or another kind of table.
        return None
    return Outcomes(probs, targets.astype(np.int64), rewards, ends.astype(bool))


def legal_table(env: Env) -> Array | None:
    """Return the mask of every state of a model, shape [S, A], if it has masks."""
    core: Any = env.unwrapped
    if not has_model(env) or not (hasattr(core, "action_masks") or isinstance(core, TaxiEnv)):
        return None
    spaces, name = Spaces.of(env), "state" if isinstance(core, TableEnv) else "s"
    current, masks = getattr(core, name, None), []
    for state in range(spaces.num_states):
        setattr(core, name, state)
        mask = core.action_masks() if hasattr(core, "action_masks") else core.action_mask(state)
        masks.append(spaces.actions.mask(mask, may_be_empty=True))
    setattr(core, name, current)
    return np.array(masks)

"""Reading the model of an environment whose table is known to describe `step`."""

from typing import Any

import numpy as np

from torchgail.environments import Env
from torchgail.errors import InputError
from torchgail.finite.model import FiniteMDP
from torchgail.finite.outcomes import has_model, legal_table, read_outcomes
from torchgail.spaces import env_name

MAX_PAIRS = 10_000_000


def read_model(env: Env) -> FiniteMDP | None:
    """Return the environment's model, or None where it has no trustworthy one."""
    if not has_model(env):
        return None
    core: Any = env.unwrapped
    states, actions = int(core.observation_space.n), int(core.action_space.n)
    if states * actions > MAX_PAIRS:
        raise InputError(
            f"{env_name(env)} has {states * actions:,} state-action pairs, and a model holds at "
            f"most {MAX_PAIRS:,}. Give it Box observations and train with q=critic."
        )
    if (outcomes := read_outcomes(env)) is None:
        return None
    possible = outcomes.probs > 0
    probs, next_states, rewards, terminated = (column[possible] for column in outcomes)
    return FiniteMDP(
        start=np.array(core.initial_state_distrib, float),
        offsets=np.append(0, possible.sum(2).cumsum()),
        probs=probs.astype(float),
        next_states=np.where(terminated, states, next_states).astype(np.int64),
        true_rewards=rewards.astype(float),
        legal=legal_table(env),
    )

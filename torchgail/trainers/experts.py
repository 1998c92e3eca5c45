"""The forms an expert can take, reduced to the two that training uses."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from torchgail.demos.demonstrations import Demonstrations
from torchgail.demos.recording import record_demonstrations
from torchgail.demos.validation import check_demonstrations
from torchgail.environments import FALLBACK_TIME_LIMIT, Env, EnvSource, make_env, time_limit
from torchgail.envs import scripted_expert
from torchgail.errors import InputError
from torchgail.mdp.model import FiniteMDP
from torchgail.mdp.planning import plan
from torchgail.mdp.reading import read_model
from torchgail.mdp.solving import occupancy
from torchgail.models.policies import DirectPolicy, Policy
from torchgail.spaces import Array, Spaces, env_name

# Training needs demonstrations, or action probabilities at every state of a model.
Expert = Demonstrations | Array

RECORDED_EPISODES = 10
RECORDED_STEPS = 10_000
GAMMA_RANGE = (0.9, 0.9995)
UNKNOWN_LENGTH = 100


def builtin_expert(env: EnvSource) -> Policy | Callable[[Any], int] | None:
    """Return the planned expert of a model, or the scripted one of a known id, if there is one."""
    env = make_env(env)
    model = read_model(env.unwrapped)
    if model is not None and env.observation_space == env.unwrapped.observation_space:
        return table_policy(Spaces.of(env), plan(model))
    return scripted_expert(env_name(env))


def table_policy(spaces: Spaces, table: Any) -> Policy:
    """Make a policy of one action a state, shape [S], or of probabilities, shape [S, A]."""
    shape = (spaces.num_states, spaces.num_actions)
    try:
        table = np.asarray(table, float)
    except (TypeError, ValueError):  # Such as a list of episodes, which is refused below.
        table = np.zeros(())
    if table.shape == shape[:1]:
        table = 1.0 * (table[:, None] == spaces.first_action + np.arange(shape[1]))
    if table.shape != shape or (table < 0).any() or not np.allclose(table.sum(1), 1):
        raise InputError(
            f"An expert table must hold a valid action for each of {shape[0]} states, or rows of "
            f"probabilities of shape {shape}. For recorded steps, use load_demonstrations."
        )
    policy = DirectPolicy(spaces)
    policy.assign(torch.from_numpy(table))
    return policy


def prepare_expert(
    expert: Any, env: Env, spaces: Spaces, rng: np.random.Generator, *, as_table: bool
) -> Expert:
    """Check demonstrations, or turn a policy into a table (if `as_table`) or a recording."""
    if isinstance(expert, Demonstrations):
        return check_demonstrations(expert, env)
    if isinstance(expert, np.ndarray | torch.Tensor | list):
        expert = table_policy(spaces, expert)
    if not callable(getattr(expert, "predict", expert)):
        raise InputError(
            f"The expert is a {type(expert).__name__}, but must be demonstrations or a policy. "
            "Open a file with torchgail.load_demonstrations(path, env)."
        )
    if isinstance(expert, Policy):
        expert.spaces.require_same(spaces, "The expert policy")
        if as_table:
            return expert.table()
    seed = int(rng.integers(2**31))
    return record_demonstrations(
        expert, env, episodes=RECORDED_EPISODES, min_steps=RECORDED_STEPS, seed=seed
    )


def matched_gamma(expert: Expert, env: Env, model: FiniteMDP | None) -> float:
    """Choose γ so that 1/(1 − γ) is about the length of the expert's episodes."""
    lowest, highest = GAMMA_RANGE
    if isinstance(expert, Demonstrations):
        length = expert.mean_length if expert.has_boundaries else UNKNOWN_LENGTH
    else:
        assert model is not None
        patience = 1 - 1 / (10 * (limit := time_limit(env) or FALLBACK_TIME_LIMIT))
        length = min(limit, occupancy(model, expert, patience)[:-1].sum() / (1 - patience))
    return round(float(np.clip(1 - 1 / length, lowest, highest)), 4)

"""The forms an expert can take, reduced to the two that training uses."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from gymnasium.wrappers import TimeLimit

from torchgail.demos.assembly import check_demonstrations
from torchgail.demos.demonstrations import Demonstrations
from torchgail.demos.recording import play_episodes, record_demonstrations
from torchgail.environments import Env, EnvSource, is_unmodified, opened, time_limit
from torchgail.envs import scripted_expert
from torchgail.errors import InputError
from torchgail.finite.model import FiniteMDP
from torchgail.finite.planning import plan
from torchgail.finite.reading import read_model
from torchgail.finite.solving import occupancy
from torchgail.models.policies import DirectPolicy, Policy
from torchgail.rollouts.probe import are_alike, probe
from torchgail.spaces import Array, Spaces, env_name
from torchgail.stepping import episode_cap

# Training needs demonstrations, or action probabilities at every state of a model.
Expert = Demonstrations | Array

RECORDED_EPISODES = 10
RECORDED_STEPS = 10_000
UNKNOWN_LENGTH = 100
ENDLESS_PIECE = 1_000  # The episodes into which an expert that never finishes is cut.


def builtin_expert(env: EnvSource) -> Policy | Callable[[Any], int] | None:
    """Return the planned expert of a model, or the scripted one of a known id, if there is one."""
    with opened(env) as instance:
        return _builtin_expert(instance)


def _builtin_expert(env: Env) -> Policy | Callable[[Any], int] | None:
    core = env.unwrapped
    model = read_model(core)
    expert = (
        scripted_expert(env_name(env))
        if model is None
        else table_policy(Spaces.of(core), plan(model))
    )
    if expert is not None and not (is_unmodified(env) or _suits(expert, env)):
        raise InputError(
            f"The built-in expert is for {env_name(env)} as it is, but its wrappers change the "
            "observations or the actions. Record an expert of your own, or use train_expert."
        )
    return expert


def _suits(expert: Any, env: Env) -> bool:
    """Tell whether the wrappers change nothing, in random play or in an episode of the expert's."""
    core, own_rng = env.unwrapped, env.np_random
    if (env.observation_space, env.action_space) != (core.observation_space, core.action_space):
        return False
    wrapped, bare = (next(play_episodes(expert, each)).observations for each in (env, core))
    env.np_random = own_rng
    return np.array_equal(wrapped[: len(bare)], bare[: len(wrapped)]) and are_alike(
        probe(env)[0], probe(core)[0]
    )


def table_policy(spaces: Spaces, table: Any) -> Policy:
    """Make a policy of one action a state, shape [S], or of probabilities, shape [S, A]."""
    shape = (spaces.num_states, spaces.num_actions)
    try:
        table = np.asarray(table, float)
    except (TypeError, ValueError):  # Such as a list of episodes, which is refused below.
        table = np.zeros(())
    if table.shape == shape[:1] and not spaces.actions.shape:
        table = 1.0 * (table[:, None] == spaces.actions.starts[0] + np.arange(shape[1]))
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
    if time_limit(env) is None and len(next(play_episodes(expert, env, seed=seed))) >= episode_cap(
        env
    ):
        env = TimeLimit(env, ENDLESS_PIECE)  # Or the learner would hardly ever start again.
    return record_demonstrations(
        expert, env, episodes=RECORDED_EPISODES, min_steps=RECORDED_STEPS, seed=seed
    )


def episode_length(expert: Expert | None, env: Env, model: FiniteMDP | None) -> float:
    """Return the mean length of the expert's episodes, which sets the default γ."""
    if isinstance(expert, Demonstrations) and expert.has_boundaries:
        return expert.mean_length
    if not isinstance(expert, np.ndarray):
        return UNKNOWN_LENGTH
    assert model is not None
    patience = 1 - 1 / (10 * (limit := time_limit(env) or ENDLESS_PIECE))
    return float(min(limit, occupancy(model, expert, patience)[:-1].sum() / (1 - patience)))

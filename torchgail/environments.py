"""Making environments, and knowing when one is exactly what its class says."""

import operator
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, SupportsIndex

import gymnasium as gym
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker, TimeLimit

from torchgail.errors import InputError
from torchgail.spaces import env_name, one_line

Env = gym.Env[Any, Any]
EnvSource = str | Env | Callable[[], Env]

# Evaluation and recording cut an episode here when the environment states no limit.
FALLBACK_TIME_LIMIT = 1_000


def make_env(source: EnvSource, **kwargs: Any) -> Env:
    """Make an environment from an id or a factory. An instance is returned as it is."""
    if isinstance(source, gym.Env):
        return source
    if not isinstance(source, str):
        env = source() if callable(source) else source
        if not isinstance(env, gym.Env):
            raise InputError(
                f"Expected a gymnasium.Env, its id or a function that makes one, but got "
                f"{one_line(env)}. For chains side by side, pass an id or a function."
            )
        return env
    try:
        return gym.make(source, **kwargs)
    except gym.error.DependencyNotInstalled as error:
        raise InputError(f"Cannot make {source!r}: {one_line(error)}") from error
    except (gym.error.Error, ImportError) as error:
        raise InputError(
            f"Cannot make the environment {source!r}: {one_line(error)} Give a registered "
            "Gymnasium id, or module:Id to import the module that registers it."
        ) from error
    except (TypeError, ValueError, KeyError) as error:
        raise InputError(
            f"Cannot make {source!r} with the arguments {kwargs}: {one_line(error)}. "
            "Correct the environment's arguments."
        ) from error


@contextmanager
def opened(source: EnvSource) -> Iterator[Env]:
    """Give the environment, and close it afterwards unless it is the caller's own instance."""
    env = make_env(source)
    try:
        yield env
    finally:
        if env is not source:
            env.close()


def describe(env: Env) -> str:
    """Name an environment, with the plain arguments that differ from its id's own."""
    spec = env.unwrapped.spec
    usual = gym.registry[spec.id].kwargs if spec and spec.id in gym.registry else {}
    arguments = [
        f"{key}={value!r}"
        for key, value in sorted(spec.kwargs.items() if spec else ())
        if key != "render_mode" and _is_plain(value) and repr(value) != repr(usual.get(key, ...))
    ]
    return env_name(env) + (f"({', '.join(arguments)})" if arguments else "")


def _is_plain(value: Any) -> bool:
    """Text may be a path or a key, which must not travel in a file, so only short words pass."""
    if isinstance(value, list | tuple):
        return len(value) <= 16 and all(map(_is_plain, value))
    return isinstance(value, int | float | None) or bool(re.fullmatch(r"[\w#]{,16}", str(value)))


def is_unmodified(env: Env) -> bool:
    """Tell whether `env` has only the wrappers that `gymnasium.make` adds to every id."""
    harmless = (TimeLimit, OrderEnforcing, PassiveEnvChecker)
    return all(type(wrapper) in harmless for wrapper in _wrappers(env))


def time_limit(env: Env) -> int | None:
    """Return the step at which `env` truncates an episode, where it says so."""
    limits = [
        wrapper._max_episode_steps for wrapper in _wrappers(env) if type(wrapper) is TimeLimit
    ]
    own_limit = getattr(env.unwrapped, "max_steps", None)  # MiniGrid counts its own steps.
    if isinstance(own_limit, SupportsIndex) and (steps := operator.index(own_limit)) > 0:
        limits.append(steps)
    return min(limits, default=None)


def _wrappers(env: Env) -> Iterator[Env]:
    while isinstance(env, gym.Wrapper):
        yield env
        env = env.env

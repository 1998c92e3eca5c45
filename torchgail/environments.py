"""Making environments, and knowing when one is exactly what its class says."""

import importlib
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import gymnasium as gym
from gymnasium.vector import VectorEnv
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker, TimeLimit

from torchgail.envs import TableEnv
from torchgail.errors import InputError
from torchgail.spaces import env_name, one_line
from torchgail.vectors import VectorView

Env = gym.Env[Any, Any]
EnvSource = str | Env | VectorEnv[Any, Any, Any] | Callable[[], Env]


def is_instance(source: EnvSource) -> bool:
    """Tell the caller's own environment, which is never closed, from a way to make more."""
    return isinstance(source, gym.Env | VectorEnv)


def make_env(source: EnvSource, **kwargs: Any) -> Env:
    """Make an environment from an id, `module:function` or a factory. An instance is kept."""
    env: Any = source
    if isinstance(source, str):
        env = _from_name(source, kwargs)
    elif callable(source) and not is_instance(source):
        env = source()
    if isinstance(env, VectorEnv):
        return VectorView(env)
    if isinstance(env, gym.Env):
        return env
    if hasattr(env, "action_space") and not hasattr(env, "num_envs"):
        raise InputError(
            f"{type(env).__name__} is not a gymnasium.Env. If it was written for the old gym, "
            "wrap it in shimmy.GymV21CompatibilityV0(env=...), or in GymV26CompatibilityV0 for "
            "gym 0.26."
        )
    raise InputError(
        "Expected a gymnasium.Env or VectorEnv, its id or a function that makes one, but got "
        f"{one_line(env)}."
    )


@contextmanager
def opened(source: EnvSource) -> Iterator[Env]:
    """Give the environment, and close it afterwards unless it is the caller's own instance."""
    env = make_env(source)
    try:
        yield env
    finally:
        if not is_instance(source):
            env.close()


def describe(env: Env) -> str:
    """Name an environment, with the plain arguments that differ from its id's own."""
    spec = env.unwrapped.spec
    usual = gym.registry[spec.id].kwargs if spec and spec.id in gym.registry else {}
    arguments = [
        f"{key}={value!r}"
        for key, value in sorted(spec.kwargs.items() if spec else ())
        if key not in ("render_mode", "num_envs", "vectorization_mode")
        and _is_plain(value)
        and repr(value) != repr(usual.get(key, ...))
    ]
    return env_name(env) + (f"({', '.join(arguments)})" if arguments else "")


def is_unmodified(env: Env) -> bool:
    """Tell whether `env` has only the wrappers that `gymnasium.make` adds to every id."""
    harmless = (TimeLimit, OrderEnforcing, PassiveEnvChecker)
    return all(type(wrapper) in harmless for wrapper in wrappers(env))


def time_limit(env: Env) -> int | None:
    """Return the step at which `env` truncates an episode, where that is known."""
    core: Any = env.unwrapped
    limits: list[Any] = [x._max_episode_steps for x in wrappers(env) if isinstance(x, TimeLimit)]
    if isinstance(core, VectorView):
        limits.append(core.limit)
    # These two count their own steps. Elsewhere `max_steps` may mean anything.
    if isinstance(core, TableEnv) or is_a(env, "MiniGridEnv"):
        limits.append(core.max_steps)
    return min((int(limit) for limit in limits if limit and limit < 2**62), default=None)


def is_a(env: Env, class_name: str) -> bool:
    """Ask about a class without importing the package that it comes from."""
    return any(kind.__name__ == class_name for kind in type(env.unwrapped).__mro__)


def wrappers(env: Env) -> Iterator[gym.Wrapper[Any, Any, Any, Any]]:
    """List them from the outermost inwards."""
    while isinstance(env, gym.Wrapper):
        yield env
        env = env.env


def _from_name(name: str, kwargs: dict[str, Any]) -> Any:
    module, colon, attribute = name.partition(":")
    try:
        make = getattr(importlib.import_module(module), attribute, None) if colon else None
        if callable(make) and not any(spec.name == attribute for spec in gym.registry.values()):
            return make(**kwargs)
        return gym.make(name, **kwargs)
    except gym.error.DependencyNotInstalled as error:
        raise InputError(f"Cannot make {name!r}: {one_line(error)}") from error
    except (gym.error.Error, ImportError) as error:
        raise InputError(
            f"Cannot make the environment {name!r}: {one_line(error)} Give a registered Gymnasium "
            "id, module:Id to import the module that registers it, or module:function."
        ) from error
    except (TypeError, ValueError, KeyError) as error:
        is_outdated = "gymnasium.Env" in str(error)
        raise InputError(
            f"Cannot make {name!r} with the arguments {kwargs}: {one_line(repr(error))}. "
            + (
                "Wrap an old gym environment in shimmy.GymV21CompatibilityV0."
                if is_outdated
                else "Correct the environment's arguments."
            )
        ) from error


def _is_plain(value: Any) -> bool:
    """Text may be a path or a key, which must not travel in a file, so only short words pass."""
    if isinstance(value, list | tuple):
        return len(value) <= 16 and all(map(_is_plain, value))
    return isinstance(value, int | float | None) or bool(re.fullmatch(r"[\w#]{,16}", str(value)))

"""From a config's `env` section to what makes that environment."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from torchgail.cli.config import Config
from torchgail.cli.imports import import_object
from torchgail.environments import Env, EnvSource, make_env, opened
from torchgail.errors import InputError
from torchgail.spaces import Spaces, one_line


def env_source(section: Config) -> EnvSource:
    """Return the id if that says everything, since only an id gets the batched environments."""
    env_id: str = section["id"]
    kwargs, wrappers = section.get("kwargs") or {}, section.get("wrappers") or []
    return partial(_make, env_id, kwargs, wrappers) if kwargs or wrappers else env_id


@contextmanager
def checked_env(section: Config) -> Iterator[Env]:
    """Open the environment, having made sure that it can be learned and is the same each time."""
    source = env_source(section)
    with opened(source) as env:
        Spaces.of(env)
        if (grid := getattr(env.unwrapped, "desc", None)) is None:
            yield env
            return
    with opened(source) as env:
        if not np.array_equal(grid, getattr(env.unwrapped, "desc", [])):
            raise InputError(
                f"{section['id']} draws a new map each time it is made, so the expert's and the "
                "learner's would differ. Give one, as in env.kwargs.desc=[SFF,FHF,FFG]."
            )
        yield env


def _make(env_id: str, kwargs: Config, wrappers: list[Any]) -> Env:
    env = make_env(env_id, **kwargs)
    try:
        for wrapper in wrappers:
            env = make_env(
                _built(wrapper if isinstance(wrapper, dict) else {"_target_": wrapper}, env)
            )
    except BaseException:
        env.close()
        raise
    return env


def _built(node: Any, *arguments: Any) -> Any:
    """Call a `_target_`, or with `_partial_` only name it. Gymnasium wants tuples, not lists."""
    if isinstance(node, list):
        return tuple(map(_built, node))
    if not isinstance(node, dict):
        return node
    options = {key: _built(value) for key, value in node.items()}
    if "_target_" not in options:
        return options
    target = import_object("env.wrappers", name := options.pop("_target_"))
    if options.pop("_partial_", False):
        return partial(target, **options)
    try:
        return target(*arguments, **options)
    except (TypeError, ValueError, AssertionError, AttributeError, LookupError) as error:
        raise InputError(
            f"Cannot apply {name} of env.wrappers: {one_line(error) or repr(error)}. Check its "
            "options, and that it suits the environment so far."
        ) from error

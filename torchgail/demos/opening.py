"""Borrowing an environment for as long as loading or recording takes."""

from collections.abc import Iterator
from contextlib import contextmanager

from torchgail.environments import Env, EnvSource, make_env


@contextmanager
def opened(source: EnvSource) -> Iterator[Env]:
    """Give the environment, and close it afterwards unless it is the caller's own instance."""
    env = make_env(source)
    try:
        yield env
    finally:
        if env is not source:
            env.close()

"""From a config's `env` section to what makes that environment."""

from functools import partial

import numpy as np

from torchgail.cli.config import Config
from torchgail.environments import EnvSource, make_env
from torchgail.errors import InputError
from torchgail.spaces import Spaces


def env_source(section: Config) -> EnvSource:
    """Return the id if that says everything, since only an id gets the batched environments."""
    env_id, kwargs = section["id"], section.get("kwargs")
    source: EnvSource = partial(make_env, env_id, **kwargs) if kwargs else env_id
    with make_env(source) as env:
        Spaces.of(env)
        if (grid := getattr(env.unwrapped, "desc", None)) is not None:
            with make_env(source) as other:
                if not np.array_equal(grid, getattr(other.unwrapped, "desc", [])):
                    raise InputError(
                        f"{env_id} draws a new map each time it is made, so the expert's and the "
                        "learner's would differ. Give one, as in env.kwargs.desc=[SFF,FHF,FFG]."
                    )
    return source

"""What a checkpoint must share with the trainer that loads it."""

import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from torchgail.demos.demonstrations import Demonstrations
from torchgail.environments import Env, is_unmodified, time_limit
from torchgail.finite.model import FiniteMDP
from torchgail.finite.reading import read_model
from torchgail.rollouts.probe import are_alike, probe
from torchgail.spaces import Array
from torchgail.trainers.settings import Settings


def checksum(*arrays: Array) -> int:
    total = 0
    for array in arrays:
        total = zlib.crc32(np.ascontiguousarray(array).view(np.uint8).data, total)
    return total


def expert_checksum(expert: Demonstrations | Array | None) -> int | None:
    if isinstance(expert, Demonstrations):
        return checksum(expert.observations, expert.actions, expert.terminations)
    return None if expert is None else checksum(expert.round(4))


def objective_identity(settings: Settings) -> dict[str, Any]:
    """Name what decides F and the estimate of Q. Step sizes are free to change."""
    objective, ascent = settings.ascent.objective, settings.options("ascent")
    return {
        "objective": getattr(objective, "__name__", ascent.get("objective")),
        "region": [ascent["region"], ascent["radius"]],
        "regularizer": [type(settings.regularizer).__name__, settings.options("regularizer")],
        "entropy weight": settings.algo.entropy_weight,
        "prior": settings.prior,
        "q": [type(settings.q).__name__, settings.options("q").get("horizon")],
        "calibration of endings": ascent.get("calibrate_endings"),
        "averaging of weights": bool(settings.algo.weight_averaging),
        "replay": [settings.sampling.chains, settings.sampling.restarts],
    }


def dynamics_identity(env: Env, model: FiniteMDP | None) -> tuple[dict[str, Any], int]:
    """Describe an environment by its table and its behaviour. Also returns the steps taken."""
    identity: dict[str, Any] = {
        "environment": type(env.unwrapped).__name__,
        "time limit": time_limit(env),
    }
    if model := model or read_model(env.unwrapped):
        identity["transition table"] = checksum(model.start, *model.outcome_arrays)
        if is_unmodified(env):
            return identity, 0
    (first, steps), (second, more) = probe(env), probe(env)
    # An environment that does not repeat itself from a seed cannot be recognised this way.
    return identity | {"dynamics": first if are_alike(first, second) else None}, steps + more


def require_same(saved: Mapping[str, Any], own: Mapping[str, Any]) -> None:
    """Raise ValueError at the first difference in what both know."""
    for key, value in own.items():
        if (theirs := saved.get(key, value)) is None or value is None:
            continue
        if not (are_alike(theirs, value) if isinstance(value, np.ndarray) else theirs == value):
            is_opaque = key in ("expert", "dynamics", "transition table")
            raise ValueError(
                f"a difference in its {key}" if is_opaque else f"its {key} is {theirs}, not {value}"
            )

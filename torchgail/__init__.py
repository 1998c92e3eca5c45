"""Globally convergent generative adversarial imitation learning."""

import importlib.util
from pathlib import Path
from typing import TYPE_CHECKING, Any

# A checkout keeps conf/ and envs/ beside the package; an install has them inside it.
_root = Path(__file__).resolve().parent.parent
if (_root / "train.py").is_file() and (_root / "conf" / "config.yaml").is_file():
    __path__.append(str(_root))

importlib.import_module("torchgail.envs")  # Registers our environments with Gymnasium.

if TYPE_CHECKING:
    from torchgail.api import *  # noqa: F403


def __getattr__(name: str) -> Any:
    """Import torch and the rest on first use, which keeps the light commands quick."""
    if (name.startswith("_") and name != "__all__") or importlib.util.find_spec(
        f"torchgail.{name}"
    ):
        raise AttributeError(f"module 'torchgail' has no attribute {name!r}")
    return getattr(importlib.import_module("torchgail.api"), name)


def __dir__() -> list[str]:
    return list(__getattr__("__all__"))

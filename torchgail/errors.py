"""The errors that torchgail raises on purpose. The command line prints them as one line."""

import importlib
from collections.abc import Iterable
from types import ModuleType


class TorchgailError(Exception):
    """A failure whose message names the cause and the fix."""


class InputError(TorchgailError, ValueError):
    """A setting, environment or file that cannot be used."""


class EnvError(InputError):
    """The environment, or the process that held it, failed in mid-run."""


class DivergenceError(TorchgailError, ArithmeticError):
    """An update produced NaN or infinity."""


class MissingExtraError(TorchgailError, ImportError):
    """An optional dependency is not installed."""


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say which command installs it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f'{purpose} needs {module}. In the torchgail folder, run: pip install ".[{extra}]"'
        ) from error


def listed(names: Iterable[object], most: int = 12, width: int = 40) -> str:
    """Quote a few names from a file, on one line."""
    quoted = [repr(" ".join(str(name).split())[:width]) for name in names]
    return ", ".join(quoted[:most]) + (", ..." if len(quoted) > most else "") or "nothing"

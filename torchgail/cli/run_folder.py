"""The files of one run."""

import json
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import filelock
import yaml

from torchgail.cli.config import Config
from torchgail.errors import InputError
from torchgail.files import write_atomically
from torchgail.spaces import one_line

FORMAT_VERSION = 4  # Of config.yaml.


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path, here = path, Path.cwd()
        self.shown = path.relative_to(here) if path.is_relative_to(here) else path
        self.config = path / "config.yaml"
        self.checkpoint = path / "checkpoint.pt"
        self.policy = path / "policy.npz"
        self.reward = path / "reward.npz"
        self.picture = path / "grid.png"
        self.assumptions = path / "assumptions.json"
        self.error = path / "error.txt"
        self.result = path / "result.json"  # Written last, so it marks a finished run.

    @property
    def is_taken(self) -> bool:
        files = (self.config, self.checkpoint, self.policy, self.reward, self.result)
        return any(file.exists() for file in files)

    def read_config(self) -> Config:
        if not self.config.is_file():
            raise InputError(f"{self.path} has no {self.config.name}. Give the folder of a run.")
        return _read(self.config, yaml.safe_load, "origin")

    def read_result(self) -> Config:
        if (result := _read(self.result, json.loads, "return_mean"))["return_mean"] is None:
            raise InputError(
                f"{self.result} has no return, as the environment's reward was NaN. Correct that, "
                "then delete this file and resume the run."
            )
        return result

    def write_config(self, config: Config) -> None:
        write_text(self.config, yaml.safe_dump(config, sort_keys=False, allow_unicode=True))

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other processes out. The system lifts the lock however this one ends."""
        lock = filelock.FileLock(self.path / ".lock", blocking=False)
        try:
            lock.acquire()
        except filelock.Timeout:
            raise InputError(
                f"Another process is training in {self.path}. Stop it, or use another folder."
            ) from None
        except (OSError, NotImplementedError):  # A read-only folder, or a system with no locks.
            pass
        try:
            yield
        finally:
            with suppress(OSError):
                Path(lock.lock_file).unlink()
            lock.release()

    def remove_if_empty(self) -> None:
        """Take back a folder that Hydra made in vain."""
        with suppress(OSError):
            if self.path != Path.cwd():
                self.path.rmdir()
            if self.path.parent.name == "outputs" and self.path.parent != Path.cwd():
                self.path.parent.rmdir()


def find_runs(root: Path) -> list[RunFolder]:
    """List the run folders at or under `root`, whether they finished or not."""
    folders = (RunFolder(Path(path)) for path, _, _ in os.walk(root))
    runs = [run for run in folders if run.error.is_file() or _has_our_config(run)]
    return sorted(runs, key=lambda run: run.path)


def write_text(path: Path, text: str) -> None:
    with write_atomically(path) as file:
        file.write(text.encode())


def write_json(path: Path, contents: Any) -> None:
    """Write strict JSON, in which NaN and infinity become null."""
    write_text(path, json.dumps(_finite(contents), indent=2, allow_nan=False) + "\n")


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(entry) for entry in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _has_our_config(run: RunFolder) -> bool:
    return run.checkpoint.is_file() or (
        run.config.is_file() and b"\norigin:" in run.config.read_bytes()
    )


def _read(path: Path, parse: Any, required_key: str) -> Config:
    try:
        contents: Config = parse(path.read_text(encoding="utf-8"))
        if not isinstance(contents, dict) or required_key not in contents:
            raise ValueError(f"it has no {required_key}")
    except (OSError, ValueError, yaml.YAMLError) as error:
        raise InputError(
            f"{path} is damaged or does not come from torchgail ({one_line(error)}). "
            "Restore it from a copy, or train again."
        ) from error
    return contents

"""Running commands in the test's own process."""

import json
import shlex
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader

from torchgail.cli.main import main

QUICK = "env=frozenlake iterations=4 log.pictures=false eval.final_episodes=2 eval.episodes=1"


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def error(self):
        """The one line that a refused command prints."""
        (line,) = self.err.splitlines()
        assert self.status == 1
        assert line.startswith("Error: ")
        return line


class Shell:
    """Runs commands in this process, and reads what they leave."""

    quick = QUICK

    def __init__(self, capsys):
        self.capsys = capsys

    def __call__(self, command):
        self.capsys.readouterr()
        return Outcome(main(shlex.split(command)), *self.capsys.readouterr())

    def ok(self, command):
        outcome = self(command)
        assert outcome.status == 0, outcome.err
        return outcome.out

    def train(self, folder, arguments=""):
        self.ok(f"train {QUICK} hydra.run.dir={folder} {arguments}")
        return self.result(folder)

    @staticmethod
    def result(folder):
        return json.loads(Path(folder, "result.json").read_text(), parse_constant=pytest.fail)

    @staticmethod
    def weights(folder):
        found = {}
        for file in sorted(Path(folder).glob("*.npz")):
            with np.load(file) as arrays:
                found |= {(file.name, key): arrays[key].tobytes() for key in arrays}
        assert found
        return found

    @staticmethod
    def files(folder):
        return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}

    @staticmethod
    def curves(folder):
        """Read every event as it lies in the files, purging nothing."""
        curves = {}
        for file in sorted(Path(folder).glob("events.out.tfevents*")):
            for event in LegacyEventFileLoader(str(file)).Load():
                for value in event.summary.value:
                    curves.setdefault(value.tag, []).append((event.step, value.simple_value))
        return curves


@pytest.fixture
def shell(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    # Hydra composes the config a second time just to look for hydra.mode, which no test sets.
    monkeypatch.setattr("hydra._internal.hydra.Hydra.get_mode", lambda *_, **__: None)
    yield Shell(capsys)
    for file in tmp_path.rglob("*.py"):
        sys.modules.pop(file.stem, None)

"""An installed torchgail trains outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["wheel", "git"])
def test_an_install_runs_the_train_command(kind, tmp_path):
    source, site, pip = tmp_path / "source", tmp_path / "site", (sys.executable, "-m", "pip")
    clutter = shutil.ignore_patterns(
        ".*", "__pycache__", "*.egg-info", "build", "outputs", "multirun"
    )
    shutil.copytree(ROOT, source, ignore=clutter)
    if kind == "wheel":
        run(*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, source)
        package = next(tmp_path.glob("*.whl"))
    else:
        git = ("git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.com")
        for command in (["init"], ["add", "."], ["commit", "-m", "Copy"]):
            run(*git, *command)
        package = f"git+{source.as_uri()}"
    run(*pip, "install", "--no-deps", "--target", site, package)
    outside = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}

    where = "import torchgail.conf as c, torchgail.envs as e; print(c.__file__, e.__file__)"
    assert run(sys.executable, "-c", where, **outside).count(str(site)) == 2
    assert {"conf", "envs"}.isdisjoint(path.name for path in site.iterdir())
    run(site / "bin/torchgail", "train", "algo=trpo", "hydra.run.dir=run", **outside)
    assert json.loads((tmp_path / "run/result.json").read_text())["return_mean"] > 0.85

import subprocess
import sys
from pathlib import Path

import pytest


def test_a_sweep_outlives_a_bad_job_and_its_report_lists_it(shell):
    sweep = f"train {shell.quick} -m hydra.sweep.dir=sweep gamma=1,0.9 seed=0,1"
    outcome = shell(sweep)
    assert outcome.status == 1
    assert "Job 1: gamma is 1" in outcome.err
    assert "Traceback" not in outcome.err
    finished = sorted(Path("sweep").glob("*/result.json"))
    assert [file.parent.name for file in finished] == ["2_gamma-0.9_seed-0", "3_gamma-0.9_seed-1"]

    before = shell.files(finished[0].parent)
    assert "another sweep" in shell("train -m seed=5,6 hydra.sweep.dir=sweep").error
    finished[1].unlink()
    report = shell.ok("report sweep")
    assert (report.count("| failed | gamma is 1"), report.count("| unfinished |")) == (2, 1)
    assert Path("sweep/curves.png").read_bytes().startswith(b"\x89PNG")

    shell(sweep)  # The same sweep again completes what is missing.
    assert shell.files(finished[0].parent) == before
    shell.ok("report sweep out=paper")
    assert "| trpo | 2 |" in Path("paper/report.md").read_text()


@pytest.mark.parametrize(("name", "extra"), [("joblib", "joblib"), ("submitit_slurm", "slurm")])
def test_a_missing_launcher_gives_its_install_command(shell, monkeypatch, name, extra):
    monkeypatch.setitem(sys.modules, f"hydra_plugins.hydra_{name.split('_')[0]}_launcher", None)
    assert f'pip install ".[{extra}]"' in shell(f"train -m seed=0,1 hydra/launcher={name}").error


@pytest.mark.slow
@pytest.mark.parametrize("launcher", ["joblib hydra.launcher.n_jobs=2", "submitit_local"])
def test_a_launcher_gives_the_results_of_single_runs(shell, launcher):
    Path("mine.py").write_text("import torchgail\nclass Mirror(torchgail.TRPO): ...")
    own = "algo._target_=mine.Mirror"
    arguments = f"-m {shell.quick} {own} seed=0,1 hydra.sweep.dir=sweep hydra/launcher={launcher}"
    script = Path(__file__).parents[2] / "train.py"
    subprocess.run([sys.executable, script, *arguments.split()], check=True)
    for seed in (0, 1):
        shell.train(f"alone{seed}", f"{own} seed={seed}")
        (job,) = Path("sweep").glob(f"{seed}_*")
        assert shell.weights(job) == shell.weights(f"alone{seed}")

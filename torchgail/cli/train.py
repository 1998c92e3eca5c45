"""`torchgail train`: hands the arguments to Hydra, and Hydra's jobs to `run_job`."""

import argparse
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException
from hydra.experimental.callback import Callback
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from torchgail.cli.checks import key_help
from torchgail.cli.job import Request, run_job
from torchgail.cli.main import print_error, short_warnings
from torchgail.cli.overrides import explain, hydra_arguments, override_key, require_launcher
from torchgail.cli.run_folder import RunFolder, find_runs
from torchgail.errors import InputError, TorchgailError

MAX_LABEL = 80


class Refusal(BaseException):
    """Carries an error past Hydra, which would add lines to an `Exception` or only warn of it."""


class FolderGuard(Callback):
    """Stops Hydra before it writes its own files over those of another run or sweep."""

    def on_run_start(self, config: DictConfig, **_: Any) -> None:
        folder = RunFolder(Path(str(config.hydra.run.dir)))
        if config.hydra.output_subdir is not None and folder.is_taken:
            raise Refusal(f"{folder.path} already holds a run. Leave hydra.output_subdir unset.")

    def on_multirun_start(self, config: DictConfig, **_: Any) -> None:
        record = Path(str(config.hydra.sweep.dir), "multirun.yaml")
        if not record.is_file() or not any(run.is_taken for run in find_runs(record.parent)):
            return
        earlier = OmegaConf.select(OmegaConf.load(record), "hydra.overrides.task")
        before, now = (
            [x.lstrip("+") for x in task or ()] for task in (earlier, config.hydra.overrides.task)
        )
        if before != now:
            raise Refusal(
                f"{record.parent} already holds another sweep. Choose another hydra.sweep.dir, "
                "or repeat that sweep's arguments to continue it."
            )


def main(argv: list[str]) -> None:
    if any(argument.startswith("--e") for argument in argv):
        raise InputError("--experimental-rerun would unpickle a config. Use resume=RUN.")
    require_launcher(argv)
    argv, swept = hydra_arguments(argv)
    OmegaConf.register_new_resolver("job_label", partial(job_label, swept), replace=True)
    OmegaConf.register_new_resolver("key_help", key_help, replace=True)
    launch = hydra.main("pkg://torchgail.conf", "config", version_base="1.3")(run_hydra_job)
    try:
        with _hydra_arguments(argv):
            launch()
    except Refusal as refusal:
        raise InputError(str(refusal)) from None
    except (HydraException, OmegaConfBaseException) as error:
        raise InputError(explain(error)) from error
    except OSError as error:
        if isinstance(error, TorchgailError) or not error.filename:
            raise
        raise InputError(
            f"Cannot use {error.filename}: {error.strerror}. Correct that, or choose another path."
        ) from error
    except SystemExit as request:
        if request.code:  # Hydra exits after printing its help, too.
            raise


def run_hydra_job(config: DictConfig) -> None:
    context = HydraConfig.get()
    is_sweep = context.mode == RunMode.MULTIRUN
    choices = {group: name for group, name in context.runtime.choices.items() if "/" not in group}
    try:
        settings: Any = OmegaConf.to_container(config, resolve=True)
    except OmegaConfBaseException as error:
        RunFolder(Path(context.runtime.output_dir)).remove_if_empty()
        raise Refusal(explain(error)) from error
    request = Request(
        config=settings,
        choices=choices,
        typed=[override_key(override) for override in context.overrides.task],
        working_dir=Path(context.runtime.cwd),
        folder=RunFolder(Path(context.runtime.output_dir)),
        is_sweep=is_sweep,
        shares_terminal=is_sweep and context.runtime.choices["hydra/launcher"] == "joblib",
    )
    try:
        with short_warnings():  # Again, since a launcher may have started a new process.
            run_job(request)
    except TorchgailError as error:
        if not is_sweep:
            raise Refusal(error) from error
        print_error(f"Job {context.job.num}: {error}")
        raise TorchgailError(
            f"Not every job finished. `torchgail report {context.sweep.dir}` lists the causes."
        ) from error


def job_label(swept: list[str], overrides: list[str]) -> str:
    """Name a sweep's job for TensorBoard's run list, in characters that need no quoting."""
    label = "".join(f"_{each.lstrip('+')}" for each in overrides if override_key(each) in swept)
    return re.sub(r"[^A-Za-z0-9_.]+", "-", label)[:MAX_LABEL]


@contextmanager
def _hydra_arguments(argv: list[str]) -> Iterator[None]:
    """Make `hydra.main` read `argv`, and raise its errors rather than print them."""
    parser: Any = argparse.ArgumentParser
    earlier_argv, full_error = sys.argv, os.environ.get("HYDRA_FULL_ERROR")
    check_help = getattr(parser, "_check_help", None)
    sys.argv, os.environ["HYDRA_FULL_ERROR"] = ["torchgail train", *argv], "1"
    if check_help:  # Python 3.14 rejects the lazy help text of Hydra 1.3.
        parser._check_help = lambda *_: None
    try:
        yield
    finally:
        sys.argv = earlier_argv
        del os.environ["HYDRA_FULL_ERROR"]
        if full_error is not None:
            os.environ["HYDRA_FULL_ERROR"] = full_error
        if check_help:
            parser._check_help = check_help

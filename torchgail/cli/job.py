"""One job of `torchgail train`: claims a folder for a new run, or continues an earlier one."""

from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from torchgail.cli.checks import check_config
from torchgail.cli.config import Config, flatten, given
from torchgail.cli.imports import working_in
from torchgail.cli.migration import untuned_request
from torchgail.cli.run_folder import FORMAT_VERSION, RunFolder, write_text
from torchgail.cli.summary import summarize
from torchgail.errors import EnvError, InputError, TorchgailError
from torchgail.options import COUNT
from torchgail.spaces import one_line


@dataclass(frozen=True, kw_only=True)
class Request:
    """What the user asked for.

    Attributes:
        choices: The option chosen in each config group.
        typed: The keys that were set on the command line.
        shares_terminal: Other jobs are printing there at the same time.
    """

    config: Config
    choices: dict[str, str]
    typed: list[str]
    working_dir: Path
    folder: RunFolder
    is_sweep: bool
    shares_terminal: bool

    @property
    def origin(self) -> Config:
        """What `resume` and `report` need to know beside the resolved values."""
        return {
            "format_version": FORMAT_VERSION,
            "working_dir": str(self.working_dir),
            "named": list(dict.fromkeys([*sorted(self.choices), *self.typed])),
            "requested": given(flatten(self.config)) | self.choices,
        }


def run_job(request: Request) -> None:
    if request.config.get("resume") is None:
        try:
            with request.folder.locked():
                _start(request)
        except Exception:
            request.folder.remove_if_empty()
            raise
        return
    folder = RunFolder((request.working_dir / str(request.config["resume"])).resolve())
    if request.folder.path.resolve() != folder.path or not folder.is_taken:
        request.folder.remove_if_empty()
    if others := [key for key in request.typed if key not in ("resume", "iterations")]:
        raise InputError(
            f"A resumed run keeps its own settings, so {others[0]} cannot be set. "
            "Give only resume= and iterations=, or start a new run."
        )
    config = folder.read_config()
    if "iterations" in request.typed:
        COUNT("iterations", iterations := request.config["iterations"])
        if iterations != config["iterations"]:
            config["iterations"] = config["origin"]["requested"]["iterations"] = iterations
    with folder.locked():
        _continue(config, folder, request)


def _start(request: Request) -> None:
    folder, config = request.folder, request.config | {"origin": request.origin}
    if folder.is_taken:
        # A sweep that is repeated, or a job that Slurm requeues, comes back to its own folder.
        earlier = folder.read_config() if request.is_sweep else None
        if earlier is None or request.origin["requested"] not in (
            earlier["origin"]["requested"],
            untuned_request(earlier["origin"]),
        ):
            raise InputError(
                f"{folder.shown} already holds a run. Continue it with resume={folder.shown}, "
                "or choose another folder."
            )
        _continue(earlier, folder, request)
        return
    try:
        folder.write_config(config)  # Before the slow imports, so that any kill can be resumed.
        _continue(config, folder, request)
    except Exception:
        if not folder.checkpoint.exists():  # Training never began, so the folder is free again.
            folder.config.unlink(missing_ok=True)
            if not request.is_sweep:  # A sweep's report lists its failures.
                folder.error.unlink(missing_ok=True)
        raise


def _continue(config: Config, folder: RunFolder, request: Request) -> None:
    if folder.result.is_file():
        result = folder.read_result()
        if result.get("iterations") == config["iterations"]:
            print(summarize(result, folder.shown))
            print("It had already finished. To go on, resume it with a larger iterations=.")
            return
    try:
        check_config({"cloning": {}} | config)  # Format version 1 lacks that section.
        from torchgail.cli.run import Run  # Imports torch.

        with working_in(config["origin"]["working_dir"]), ExitStack() as resources:
            Run(config, folder, resources).finish(may_draw_progress=not request.shares_terminal)
    except Exception as error:
        cause: object = error if isinstance(error, TorchgailError) else repr(error)
        if isinstance(error, EnvError) and folder.checkpoint.exists():
            cause = error = EnvError(
                f"{error} The run is saved; continue with resume={folder.shown}"
            )
        if not folder.result.is_file():
            with suppress(OSError):  # The disk may be full.
                write_text(folder.error, one_line(cause) + "\n")
        raise error

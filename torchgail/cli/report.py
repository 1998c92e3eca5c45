"""`torchgail report`: a table and a figure that compare the runs in a folder."""

from pathlib import Path

from torchgail.analysis.report import Finished, Unfinished, draw_curves, group_runs, markdown
from torchgail.cli.arguments import Key, parse
from torchgail.cli.run_folder import RunFolder, find_runs, write_text
from torchgail.errors import InputError

USAGE = """Usage: torchgail report FOLDER [key=value ...]

Group the runs under a folder by what differs between them, and write report.md and curves.png."""
KEYS = {
    "folder": Key("A sweep's folder, or any folder with runs under it"),
    "out": Key("Where to write; by default, that folder"),
}
# Settings that cannot change what is learned do not make another group, and seeds are pooled.
IGNORED = ("seed", "log", "eval", "checkpoint", "threads")


def main(argv: list[str]) -> None:
    if (values := parse(argv, USAGE, KEYS, bare="folder")) is None:
        return
    root = Path(values["folder"]).expanduser()
    runs = [_read(folder, root) for folder in find_runs(root)]
    if not runs:
        raise InputError(f"There are no runs under {root}. Give the folder of a sweep or a run.")
    groups = group_runs([run for run in runs if isinstance(run, Finished)])
    text = markdown(groups, [run for run in runs if isinstance(run, Unfinished)])
    out = Path(values["out"] or root).expanduser()
    if groups:
        draw_curves(out / "curves.png", groups)
    write_text(out / "report.md", text + ("\n![Learning curves](curves.png)\n" if groups else ""))
    print(f"{text}\nWrote {out / 'report.md'}" + (" and curves.png" if groups else ""))


def _read(folder: RunFolder, root: Path) -> Finished | Unfinished:
    name = folder.path.relative_to(root).as_posix()
    if not folder.result.is_file():
        if folder.error.is_file():
            return Unfinished(name, "failed", folder.error.read_text("utf-8", "replace"))
        return Unfinished(name, "unfinished", "Still running, or stopped and ready to resume.")
    try:
        origin, result = folder.read_config()["origin"], folder.read_result()
    except InputError as error:
        return Unfinished(name, "unreadable", str(error))
    requested = origin["requested"].items()
    settings = {key: str(value) for key, value in requested if key.split(".")[0] not in IGNORED}
    return Finished(settings, origin["named"], result)

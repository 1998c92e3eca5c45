"""The `torchgail` command: picks a subcommand, and turns errors and warnings into single lines."""

import importlib
import re
import sys
import warnings
from typing import Any

from torchgail.cli.signals import Interrupted, exiting_on_signals
from torchgail.errors import InputError, TorchgailError
from torchgail.spaces import one_line

COMMANDS = {
    "train": "Train a policy from demonstrations, resume a run, or start a sweep.",
    "record": "Record an expert's episodes.",
    "evaluate": "Measure the return of a saved run.",
    "report": "Write a table and a figure that compare the runs in a folder.",
    "reproduce": "Run the convergence experiments.",
}


def main(argv: list[str] | None = None) -> int:
    """Run a command, and return the exit status."""
    command, *arguments = (sys.argv[1:] if argv is None else argv) or ["--help"]
    if command in ("-h", "--help"):
        print("Usage: torchgail COMMAND [key=value ...]\n")
        print("\n".join(f"  {name:<10} {purpose}" for name, purpose in COMMANDS.items()))
        print("\n`torchgail COMMAND --help` lists a command's keys.")
        return 0
    try:
        if command not in COMMANDS:
            raise InputError(f"There is no command {command!r}. Use one of {', '.join(COMMANDS)}.")
        with exiting_on_signals(), short_warnings():
            status = importlib.import_module(f"torchgail.cli.{command}").main(arguments)
    except TorchgailError as error:
        print_error(error)
        return 1
    except Interrupted as interruption:
        print(interruption.advice, file=sys.stderr)
        return 128 + interruption.signal
    return int(status or 0)


def print_error(error: object) -> None:
    print(f"Error: {one_line(error)}", file=sys.stderr, flush=True)


class short_warnings(warnings.catch_warnings):  # noqa: N801 (named like its base)
    """Show each distinct warning once, on one line."""

    def __enter__(self) -> None:
        super().__enter__()
        self.shown: set[str] = set()
        warnings.showwarning = self.show

    def show(self, message: Warning | str, *_: Any, **__: Any) -> None:
        text = one_line(re.sub(r"\x1b\[\d+m|WARN: ", "", str(message)))  # Gymnasium's colours.
        if text not in self.shown:
            self.shown.add(text)
            print(f"Warning: {text}", file=sys.stderr)

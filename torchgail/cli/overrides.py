"""Smoothing over Hydra's key=value grammar, and saying its errors in one line."""

import re
from contextlib import suppress
from importlib.resources import files

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException, MissingConfigException
from yaml import safe_load

from torchgail.cli.config import flatten, suggest
from torchgail.errors import import_extra

LAUNCHERS = {"joblib": "joblib", "submitit": "slurm"}  # The extra that installs each.


def parse_override(argument: str) -> Override:
    return OverridesParser.create().parse_overrides([argument])[0]


def override_key(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")


def quote_if_needed(argument: str) -> str:
    """Quote a value that the grammar would refuse, such as a path with accents or brackets."""
    key, equals, value = argument.partition("=")
    if argument.startswith("-") or not equals or re.fullmatch(r"[\w.,/:-]*", value, re.ASCII):
        return argument
    try:
        parse_override(argument)
    except HydraException:
        if not value.startswith(("[", "{", "'", '"')):
            return f"{key}={QuotedString(value, Quote.single).with_quotes()}"
    return argument


def swept_keys(argv: list[str]) -> list[str]:
    keys = []
    for argument in argv:
        with suppress(HydraException):  # A flag, or a mistake that Hydra will report.
            if parse_override(argument).is_sweep_override():
                keys.append(override_key(argument))
    return keys


def require_launcher(argv: list[str]) -> None:
    for name, extra in LAUNCHERS.items():
        if any(argument.startswith(f"hydra/launcher={name}") for argument in argv):
            import_extra(f"hydra_plugins.hydra_{name}_launcher", extra, f"The {name} launcher")


def explain(error: Exception) -> str:
    """Name the cause and the fix of an error from Hydra or OmegaConf."""
    text = str(error).strip()
    if isinstance(error, MissingConfigException) and error.options and error.missing_cfg_file:
        group, _, name = error.missing_cfg_file.rpartition("/")
        hint = " For any other Gymnasium id, set env.id." if group == "env" else ""
        return f"There is no {group}={name}. Choose one of {', '.join(error.options)}.{hint}"
    if found := re.match(r"Could not override '(.+?)'", text):
        return _explain_unknown_key(found[1])
    if found := re.match(r"Ambiguous value for argument '(.+)'", text):
        return (
            f"{found[1]} has several values. Add -m to sweep over them, or write a list as [a,b]."
        )
    if found := re.search(r"An item is already at '(.+?)'", text):
        return f"{found[1]} exists already. Set it without the +."
    lines = [line for line in text.splitlines() if not line.startswith(("See http", "  "))]
    return f"Cannot read the arguments: {' '.join(lines[:2]).rstrip('.')}. Write each as key=value."


def _explain_unknown_key(key: str) -> str:
    if key.startswith("env.kwargs."):
        return f"{key} is a new key, so it needs a plus: +{key}=VALUE."
    conf, section = files("torchgail.conf"), key.partition(".")[0]
    known = [*flatten(safe_load((conf / "config.yaml").read_text())), "env.id"]
    known += [group.name for group in conf.iterdir() if group.is_dir()]
    for choice in (conf / section).iterdir() if (conf / section).is_dir() else ():
        if key in (keys := [f"{section}.{name}" for name in safe_load(choice.read_text())]):
            name = choice.name.removesuffix(".yaml")
            return f"The chosen {section} has no key {key}. Remove it, or choose {section}={name}."
        known += keys
    return f"There is no key {key}. {suggest(key, known)}"

"""Reading key=value arguments, for every command, by Hydra's grammar."""

from importlib.resources import files

from hydra.core.config_store import ConfigStore
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException, MissingConfigException
from omegaconf import OmegaConf

from torchgail.cli.checks import DECLARED_KEYS, SECTIONS
from torchgail.errors import InputError, import_extra

LAUNCHERS = {"joblib": "joblib", "submitit": "slurm"}  # The extra that installs each.
SWEEP_FLAGS = ("-m", "--multirun")


def parse_override(argument: str) -> Override:
    """Read a value that the grammar would refuse, such as a path with accents, as text."""
    key, _, value = argument.partition("=")
    readings = [argument]
    if not value.startswith(("[", "{", "'", '"')):
        readings.append(f"{key}={QuotedString(value, Quote.single).with_quotes()}")
    for reading in readings:
        try:
            return OverridesParser.create().parse_overrides([reading])[0]
        except HydraException:
            continue
    raise InputError(f"Cannot read {argument}. Write key=value, and check its quotes and brackets.")


def override_key(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")


def hydra_arguments(argv: list[str]) -> tuple[list[str], list[str]]:
    """Declare the keys to Hydra. Returns the arguments as it is to get them, and the swept keys."""
    nulls = OmegaConf.from_dotlist([f"{key}=null" for key in DECLARED_KEYS])
    ConfigStore.instance().store("keys", nulls)
    groups = [entry.name for entry in files("torchgail.conf").iterdir() if entry.is_dir()]
    has_own_configs = any(x.startswith(("--config-", "-c")) for x in argv)
    is_sweep = any(x in SWEEP_FLAGS or x.upper() == "HYDRA.MODE=MULTIRUN" for x in argv)
    arguments, swept = [], []
    for previous, argument in zip(["", *argv], argv, strict=False):
        if "=" not in argument and not argument.startswith(("-", "~")) and previous[:1] != "-":
            raise InputError(f"Cannot read {argument}. Write each argument as key=value.")
        if "=" in argument and not argument.startswith("-"):
            override = parse_override(argument)
            argument, key = str(override.input_line), override.key_or_group
            if override.is_sweep_override() and not is_sweep:
                raise InputError(
                    f"{argument} has several values. Add -m to sweep over them, or write a list "
                    "as [a,b]."
                )
            swept += [key] * override.is_sweep_override()
            is_known = (
                key in (*DECLARED_KEYS, *SECTIONS, *groups) or "/" in key or argument[0] in "+~"
            )
            if not (is_known or key.startswith("hydra.") or (has_own_configs and "." not in key)):
                argument = f"++{argument}"  # Your own class's option, or a slip for us to name.
        arguments.append(argument)
    # Hydra refuses a sweep's flag between two overrides.
    return sorted(arguments, key=lambda argument: argument not in SWEEP_FLAGS), swept


def require_launcher(argv: list[str]) -> None:
    for name, extra in LAUNCHERS.items():
        if any(argument.startswith(f"hydra/launcher={name}") for argument in argv):
            import_extra(f"hydra_plugins.hydra_{name}_launcher", extra, f"The {name} launcher")


def explain(error: Exception) -> str:
    """Name the cause and the fix of an error from Hydra or OmegaConf."""
    if isinstance(error, MissingConfigException) and error.options and error.missing_cfg_file:
        group, _, name = error.missing_cfg_file.rpartition("/")
        hint = " For any other Gymnasium id, set env.id." if group == "env" else ""
        return f"There is no {group}={name}. Choose one of {', '.join(error.options)}.{hint}"
    return f"Cannot use the arguments: {str(error).strip().splitlines()[0]}"

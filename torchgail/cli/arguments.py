"""The key=value arguments of the commands that need no config groups."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from torchgail.cli.config import Config, suggest
from torchgail.errors import InputError
from torchgail.options import Check


class Key(NamedTuple):
    """One argument. Without a check, its value is taken as text."""

    meaning: str
    check: Check | None = None
    default: Any = None


def parse(argv: list[str], usage: str, keys: Mapping[str, Key], bare: str = "") -> Config | None:
    """Return every key's value, or None after printing the help.

    Args:
        keys: A name that ends in `.KEY` stands for any keys, which are gathered in a dict.
        bare: The key that may be given as a plain word.
    """
    if {"-h", "--help"} & set(argv):
        print(usage, end="\n\n")
        for name, key in keys.items():
            default = "" if key.default is None else f" (default: {str(key.default).lower()})"
            print(f"  {name:<16}{key.meaning}{default}")
        return None
    values: Config = {
        name: {} if name.endswith(".KEY") else key.default for name, key in keys.items()
    }
    for argument in argv:
        name, equals, text = argument.lstrip("+").partition("=")
        section, _, last = name.rpartition(".")
        if equals and f"{section}.KEY" in keys:
            values[f"{section}.KEY"][last] = _value(name, text)
        elif equals and name in keys:
            check = keys[name].check
            values[name] = _value(name, text) if check else text
            if check:
                check(name, values[name])
        elif (
            bare
            and values[bare] is None
            and not argument.startswith("-")
            and (not equals or "/" in argument)
        ):
            values[bare] = argument
        else:
            raise InputError(f"Cannot use the argument {argument}. {suggest(name, keys)}")
    if bare and values[bare] is None:
        raise InputError(f"No {bare} was given. {usage.splitlines()[0]}")
    return values


def _value(name: str, text: str) -> Any:
    """Read a value by the grammar that `torchgail train` uses."""
    from torchgail.cli.overrides import parse_override

    override = parse_override(f"{name}={text}")
    if override.is_sweep_override():
        raise InputError(f"{name}={text} has several values. Give one, or a list as [a,b].")
    return override.value()

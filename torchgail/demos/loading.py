"""Loading demonstrations from whatever holds them."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, get_args

from torchgail.demos.assembly import assemble, override_ends
from torchgail.demos.columns import Columns
from torchgail.demos.demonstrations import Demonstrations, check_count
from torchgail.demos.ends import Ends
from torchgail.demos.opening import opened
from torchgail.demos.readers.detection import read_pair, read_path
from torchgail.demos.readers.in_memory import read_arrays, read_episodes
from torchgail.demos.readers.npz import OWN_FORMAT
from torchgail.demos.validation import blaming, checked
from torchgail.environments import Env, EnvSource
from torchgail.errors import InputError
from torchgail.spaces import Spaces


def load_demonstrations(
    source: Any,
    env: EnvSource,
    *,
    actions: Any = None,
    episodes: int | None = None,
    subsample: int = 1,
    ends: Ends = "auto",
    verbose: bool = True,
) -> Demonstrations:
    """Read demonstrations and check them against an environment.

    Args:
        source: A path or a local Minari id, a list of those, a mapping of arrays, a list of
            episodes, or a `Demonstrations`. With `actions`, the observations alone.
        env: An environment, its id or a function that makes one. It is never stepped.
        actions: The actions that go with `source`: a path, a list of paths or an array.
        episodes: Keep this many episodes from the start. The default keeps all.
        subsample: Keep one step in this many.
        ends: "auto" takes the source's word, or else infers how each episode ended. "truncated"
            makes every end a time-out, and "terminated" every end before the time limit a
            termination.
        verbose: Print what was read and what was assumed.
    """
    if ends not in get_args(Ends):
        raise InputError(f"`ends` must be one of {', '.join(get_args(Ends))}, not {ends!r}.")
    if episodes is not None:
        check_count("episodes", episodes)
    check_count("subsample", subsample)

    report: list[str] = []
    with opened(env) as instance:
        parts = [_load(*part, instance, ends, report) for part in _parts(source, actions)]
    demos = Demonstrations.concatenate(parts)
    if not demos.has_boundaries and any(part.has_boundaries for part in parts):
        report.append("Some sources have no episode boundaries, so all steps weigh the same.")
    if episodes is not None:
        demos = demos.first(episodes)
    demos = demos.subsample(subsample)
    if demos is not parts[0]:
        report.append(f"Using {demos.summary()}")
    if verbose:
        print("\n".join(report))
    return demos


def _parts(source: Any, actions: Any) -> list[tuple[Any, Any]]:
    """Split a list of whole sources, and pair each with its actions."""
    if isinstance(source, Iterator):
        source = list(source)
    if not _is_list_of_sources(source):
        return [(source, actions)]
    if actions is None:
        return [(part, None) for part in source]
    if not _is_list_of_sources(actions) or len(actions) != len(source):
        raise InputError(
            f"`actions` must list one file for each of the {len(source)} files of observations."
        )
    return list(zip(source, actions, strict=True))


def _is_list_of_sources(source: Any) -> bool:
    if not isinstance(source, Sequence) or isinstance(source, str) or not source:
        return False
    return all(_is_path(part) or isinstance(part, Demonstrations) for part in source)


def _is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def _load(source: Any, actions: Any, env: Env, ends: Ends, report: list[str]) -> Demonstrations:
    spaces = Spaces.of(env)
    paths = [str(part) for part in (source, actions) if _is_path(part)]
    name = " and ".join(paths) or "the given demonstrations"
    with blaming(name):
        found = _read(source, actions, spaces)
        if isinstance(found, Columns):
            demos = assemble(found, env, spaces, ends)
            format_name, notes = found.format, found.notes
        else:
            demos = override_ends(checked(found, spaces), env, ends)
            format_name, notes = OWN_FORMAT if paths else "arrays", []
    report.append(f"Loaded {name} ({format_name}): {demos.summary()}")
    report.extend(f"  {note}" for note in notes)
    return demos


def _read(source: Any, actions: Any, spaces: Spaces) -> Columns | Demonstrations:
    source, actions = (Path(x).expanduser() if _is_path(x) else x for x in (source, actions))
    if actions is not None:
        return read_pair(source, actions, spaces)
    if isinstance(source, Path):
        return read_path(source, spaces)
    if isinstance(source, Demonstrations):
        return source
    if hasattr(source, "keys"):
        return read_arrays(source)
    if isinstance(source, Iterable):
        return read_episodes(source, spaces)
    raise InputError(
        f"found {type(source).__name__}, expected a path, a mapping of arrays or a list of "
        "episodes. To learn from a policy, record it with record_demonstrations."
    )

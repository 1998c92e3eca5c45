"""Loading demonstrations from whatever holds them."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, get_args

from torchgail.demos import limits
from torchgail.demos.assembly import Assembler
from torchgail.demos.choosing import Pick, at_least, picked, uneven_returns
from torchgail.demos.demonstrations import Demonstrations, check_count
from torchgail.demos.ends import Ends, override_ends
from torchgail.demos.frame_stacking import as_stacks_or_frames, stacked
from torchgail.demos.limits import SizeBudget
from torchgail.demos.sources import Loaded, is_path, load_source
from torchgail.demos.validation import blaming
from torchgail.environments import Env, EnvSource, opened
from torchgail.errors import InputError
from torchgail.options import FLAG, NUMBER
from torchgail.spaces import Spaces

FIRST_READ = 1 / 32  # Of the size limit, when only the first episodes are wanted.


def load_demonstrations(
    source: Any,
    env: EnvSource,
    *,
    actions: Any = None,
    min_return: float | None = None,
    episodes: int | None = None,
    pick: Pick = "first",
    seed: int = 0,
    subsample: int = 1,
    ends: Ends = "auto",
    check: bool = True,
    verbose: bool = True,
) -> Demonstrations:
    """Read demonstrations and check them against an environment.

    Args:
        source: A path or a local Minari id, a list of those, a mapping of arrays, a list of
            episodes, or a `Demonstrations`. With `actions`, the observations alone.
        env: An environment, its id or a function that makes one. It is never stepped.
        actions: The actions that go with `source`: a path, a list of paths or an array.
        min_return: Keep the episodes that returned at least this.
        episodes: Keep this many of those. The default keeps all.
        pick: Take the "first" ones, or draw them at "random".
        seed: Decides that draw.
        subsample: Keep one step in this many.
        ends: "auto" takes the source's word, or else infers how each episode ended. "truncated"
            makes every end a time-out, and "terminated" every end before the time limit a
            termination.
        check: False takes the steps as they are, even if this environment cannot produce them.
        verbose: Print what was read and what was assumed.
    """
    for name, value, choices in (("ends", ends, Ends), ("pick", pick, Pick)):
        if value not in get_args(choices):
            raise InputError(
                f"`{name}` must be one of {', '.join(get_args(choices))}, not {value!r}."
            )
    check_count("episodes", 1 if episodes is None else episodes)
    check_count("subsample", subsample)
    check_count("seed", seed, least=0)
    NUMBER("`min_return`", min_return or 0)
    FLAG("`check`", check)

    parts, report, wanted = [], [], episodes if pick == "first" else None
    with opened(env) as instance:
        for part in _parts(source, actions):
            name = " and ".join(map(str, filter(is_path, part))) or "the given demonstrations"
            with blaming(name):
                load = partial(_load, part, ends, check, wanted, min_return)
                found, stacker = as_stacks_or_frames(instance, load)
                parts.append(stacked(override_ends(found.demos, instance, ends), stacker, instance))
            notes = found.notes + ["The frames are stacked, as the environment's are."] * bool(
                stacker
            )
            report.append(f"Loaded {name} ({found.format}): {parts[-1].summary()}")
            report.extend(f"  {note}" for note in dict.fromkeys(notes))
    demos = Demonstrations.concatenate(parts)
    if not demos.has_boundaries and any(part.has_boundaries for part in parts):
        report.append("Some sources have no episode boundaries, so all steps weigh the same.")
    if min_return is not None:
        demos = at_least(demos, min_return)
    if episodes is not None:
        demos = picked(demos, episodes, pick, seed)
    demos = demos.subsample(subsample)
    if demos is not parts[0]:
        report.append(f"Using {demos.summary()}")
    if verbose:
        print(*filter(None, [*report, uneven_returns(demos)]), sep="\n")
    return demos


def _parts(source: Any, actions: Any) -> list[tuple[Any, Any]]:
    """Split a list of whole sources, and pair each with its actions."""
    if isinstance(source, Iterator):
        source = list(source)
    if not _is_list_of_sources(source):
        return [(source, actions)]
    if actions is None and not any(map(is_path, source)):
        return [(Demonstrations.concatenate(source), None)]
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
    return all(is_path(part) or isinstance(part, Demonstrations) for part in source)


def _load(
    part: tuple[Any, Any],
    ends: Ends,
    check: bool,
    episodes: int | None,
    min_return: float | None,
    env: Env,
) -> Loaded:
    """Read all of a source, or ever more of it until it has given the episodes that are wanted."""
    budget = SizeBudget(FIRST_READ * limits.MAX_BYTES) if episodes else SizeBudget()
    assembler = Assembler(env, Spaces.of(env), ends, check)
    while True:
        found = load_source(*part, assembler, budget)
        if found and not budget.has_stopped:
            return found
        if found and episodes:
            returns = found.demos.returns
            if min_return is None or returns is None:
                count = found.demos.num_episodes
            else:
                count = (returns >= min_return).sum()
            if count >= episodes:
                found.notes.append("Only the start of the source was read.")
                return found
        budget = SizeBudget(2 * budget.enough)

"""`torchgail record expert=keyboard`: one sitting, whose episodes are added to a file."""

from pathlib import Path

from torchgail.cli.config import Config, given
from torchgail.cli.env_section import env_source
from torchgail.demos.assembly import Assembler
from torchgail.demos.demonstrations import Demonstrations
from torchgail.demos.keyboard import play_by_keyboard
from torchgail.demos.limits import SizeBudget
from torchgail.demos.readers.detection import read_path, reporting_damage
from torchgail.demos.validation import blaming
from torchgail.environments import Env, describe, opened
from torchgail.errors import InputError
from torchgail.files import require_writable
from torchgail.spaces import Spaces


def record_sitting(section: Config, out: Path, values: Config) -> None:
    with opened(source := env_source(section)) as env:
        if env.render_mode != "rgb_array":
            source = env_source(
                section | {"kwargs": section["kwargs"] | {"render_mode": "rgb_array"}}
            )
    with opened(source) as env:
        earlier = sum(demos.num_episodes for demos in _held(out, env))
        require_writable(out)

        def keep(episode: Demonstrations) -> None:
            # Read again each time, so that a second window's episodes are not overwritten.
            demos = Demonstrations.concatenate([*_held(out, env), episode])
            demos.save(out)
            result = (
                "unfinished" if episode.mean_return is None else f"return {episode.mean_return:g}"
            )
            print(
                f"Saved episode {demos.num_episodes}: {len(episode):,} steps, {result}", flush=True
            )

        options = given(values, "keys", "fps", "episodes")
        play_by_keyboard(env, keep, seed=values["seed"] + earlier, **options)
        held = _held(out, env)
    print(f"{values['out']} holds {held[0].summary()}" if held else "Nothing was recorded.")


def _held(out: Path, env: Env) -> list[Demonstrations]:
    """Return what the file holds already, provided that episodes can be added with no loss."""
    if not out.exists():
        return []
    with blaming(f"Cannot add to {out}"), reporting_damage():
        saved = read_path(out, Spaces.of(env), SizeBudget()) if out.is_file() else None
        if not isinstance(saved, Demonstrations) or not saved.has_boundaries:
            raise InputError(
                "it is not a set of episodes that torchgail saved. Choose another out=."
            )
        if saved.environment not in (None, describe(env)):
            raise InputError(
                f"it was recorded in {saved.environment}, not {describe(env)}. Choose another out=."
            )
        return [Assembler(env, Spaces.of(env)).from_demonstrations(saved, [])]

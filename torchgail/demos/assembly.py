"""Turning columns into demonstrations that suit the environment, and noting what was assumed."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from torchgail.demos import alignment, repairs
from torchgail.demos.boundaries import Marked, refuse_rows_past_flags, sparse_times
from torchgail.demos.bounds import check_bounds
from torchgail.demos.columns import Columns
from torchgail.demos.demonstrations import Demonstrations, counted
from torchgail.demos.ends import (
    Ends,
    end_flags,
    finished_episodes,
    infer_terminations,
    stated_terminations,
)
from torchgail.demos.frame_stacking import as_stacks_or_frames, stacked
from torchgail.demos.replaying import Endings, open_replay
from torchgail.demos.returns import listed_returns, settle_rewards, without_unfinished
from torchgail.demos.tidying import tidy
from torchgail.demos.validation import blaming, check_columns, checked
from torchgail.demos.verification import last_step_rule, verify
from torchgail.environments import Env, describe, time_limit
from torchgail.errors import InputError, listed
from torchgail.spaces import Array, Spaces, env_name


class Findings(NamedTuple):
    """What the environment has shown about the rows."""

    rows: Marked
    was_shifted: bool = False
    are_consecutive: bool = True
    rule: Endings | None = None


@dataclass(frozen=True)
class Assembler:
    """The options are those of `load_demonstrations`."""

    env: Env
    spaces: Spaces
    ends: Ends = "auto"
    check: bool = True

    def from_columns(self, columns: Columns) -> Demonstrations | None:
        """Of a source that was read in part, keep the finished episodes, if there are any."""
        tidy(columns)
        columns.arrays = check_columns(columns.arrays, self.spaces, columns.place)
        found = self._inspect(columns)
        refuse_rows_past_flags(found.rows)
        if not found.are_consecutive:
            columns.notes.append(
                "The rows are not consecutive steps of this environment, so they are taken for "
                "subsampled or shuffled ones."
            )
        return self._demonstrations(found)

    def from_demonstrations(self, demos: Demonstrations, notes: list[str]) -> Demonstrations:
        """Check a finished set. It comes back as it is, unless it has to be realigned."""
        demos, here = checked(demos, self.spaces), describe(self.env)
        if not self.check:
            return replace(demos, environment=None)
        names = ["observations", "actions", "next_observations", "rewards"]
        names += ["terminations", "truncations"] * demos.has_boundaries
        arrays: dict[str, Any] = {x: getattr(demos, x) for x in names} | {"steps": demos.times}
        if demos.times is not None and demos.has_boundaries:  # The last step itself may be gone.
            arrays["truncations"] = arrays["truncations"] | arrays.pop("terminations")
        columns = Columns({k: v for k, v in arrays.items() if v is not None})
        columns.returns, columns.rewards_are_real = demos.episode_returns, True
        is_foreign = demos.environment not in (None, here)
        origin = f"They were recorded in {listed([demos.environment], width=200)}, not in {here}."
        try:
            found = self._inspect(columns, is_own=demos.environment == here)
        except InputError as error:
            raise InputError(f"{error} {origin}" if is_foreign else error) from None
        notes += [origin] * is_foreign
        if found.was_shifted and demos.times is None:
            demos = self._demonstrations(found) or demos
            notes += columns.notes
        return replace(demos, environment=demos.environment or here)

    def _inspect(self, columns: Columns, is_own: bool = False) -> Findings:
        """An environment's own recordings are not held to its Box, which may be too tight."""
        if not self.check:
            return Findings(Marked.of(columns, time_limit(self.env)))
        repairs.drop_copied_next_observations(columns)
        rows = Marked.of(columns, time_limit(self.env))
        replay = open_replay(self.env, columns["observations"], columns["actions"])
        try:
            repairs.drop_repeated_ends(rows)
            shifted = alignment.shifted_rows(rows, replay, self.spaces)
            if was_shifted := bool(shifted.any()):
                alignment.realign(rows, shifted, replay)
            else:
                repairs.move_late_flags(rows, replay, self.spaces)
                repairs.drop_autoreset_rows(rows, replay, self.spaces)
            if replay is None:
                return Findings(rows, was_shifted, rows.are_chained())
            if not verify(rows, replay, may_be_subsampled=self.ends == "truncated"):
                return Findings(rows, was_shifted, are_consecutive=False)
            return Findings(rows, was_shifted, rows.are_chained(), last_step_rule(rows, replay))
        finally:  # Rows past an end are gone by now, and wrong units explain impossible steps.
            if not is_own:
                check_bounds(columns, self.env, self.spaces)

    def _demonstrations(self, found: Findings) -> Demonstrations | None:
        rows, columns = found.rows, found.rows.columns
        if not rows.are_known:
            columns.notes.append(
                "No episode boundaries: all steps weigh the same, and none terminates."
            )
            demos = self._packed(columns, np.array([len(columns) - 1]), np.zeros(1, bool))
            return None if columns.is_partial else replace(demos, has_boundaries=False)

        last_rows, returns = rows.last_rows, listed_returns(columns, len(rows.last_rows))
        times, finished = sparse_times(rows), finished_episodes(rows, returns)
        is_whole = times is None and found.are_consecutive  # Or lengths and sums say nothing.
        terminated = stated_terminations(rows, found.rule, self.env)
        if terminated is None:
            terminated = infer_terminations(rows, finished, found.rule, self.env)
            if not is_whole:
                terminated &= found.rule.must if found.rule and times is None else False
            if self.ends == "auto":
                columns.notes.append(
                    f"Inferred {counted(terminated.sum(), 'termination')} and "
                    f"{counted((~terminated).sum(), 'time-out')}; to override, set `ends` to "
                    "terminated or truncated."
                )
        if is_whole:
            has_ended = terminated | (finished & (found.rule is None or returns is not None))
            returns = settle_rewards(columns, last_rows, returns, self.env)
            returns = without_unfinished(returns, rows, has_ended, is_ruled=found.rule is not None)
        elif times is None:
            columns.arrays.pop("rewards", None)
        demos = replace(self._packed(columns, last_rows, terminated), episode_returns=returns)
        if times is not None:
            columns.notes.append("The step numbers have gaps, so rows are weighted by them.")
            demos = replace(demos, times=times, original_lengths=times[last_rows] + 1)
        if not columns.is_partial:
            return demos
        is_over = finished | terminated | (rows.lengths == rows.limit)
        return demos[is_over] if is_over.any() else None

    def _packed(self, columns: Columns, last_rows: Array, terminated: Array) -> Demonstrations:
        terminations, truncations = end_flags(last_rows, terminated)
        if "terminations" in columns:
            truncations |= columns.flagged(["truncations"])  # Gymnasium may raise both at once.
        rewards = columns.arrays.get("rewards")
        return Demonstrations(
            columns["observations"],
            columns["actions"],
            terminations,
            truncations,
            rewards=None if rewards is None or np.isnan(rewards).any() else rewards,
            next_observations=columns.arrays.get("next_observations"),
            environment=describe(self.env) if self.check else None,
            action_masks=columns.arrays.get("action_masks"),
        )


def check_demonstrations(demos: Demonstrations, env: Env) -> Demonstrations:
    """Return a trainer's demonstrations in the environment's types, or say why they do not suit.

    Those that were recorded in another environment, or loaded for one, are replayed in this one.
    """

    def check_in(env: Env) -> Demonstrations:
        cast = checked(demos, spaces := Spaces.of(env))
        if cast.environment not in (None, describe(env)):
            Assembler(env, spaces).from_demonstrations(cast, [])
        return cast

    with blaming(f"The demonstrations for {env_name(env)}"):
        return stacked(*as_stacks_or_frames(env, check_in), env)

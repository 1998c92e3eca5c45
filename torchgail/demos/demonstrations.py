"""Expert steps, and the weights that make them comparable with a discounted occupancy."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import numpy as np

from torchgail.errors import InputError
from torchgail.files import write_arrays
from torchgail.spaces import Array

FORMAT_VERSION = 1
LARGE_OBSERVATION = 256  # Bytes. These are mostly images, which compress well.

ROW_FIELDS = (
    "observations",
    "actions",
    "terminations",
    "truncations",
    "rewards",
    "next_observations",
    "times",
    "action_masks",
)
EPISODE_FIELDS = ("episode_returns", "original_lengths")


@dataclass(frozen=True, eq=False, repr=False)
class Demonstrations:
    """One row a step, with episodes end to end. The last row always ends an episode.

    Attributes:
        observations: Rows as `torchgail.spaces` describes them, seen before the action.
        actions: As `env.step` takes them, shape [steps, *shape].
        terminations: True on the last row of an episode that reached a terminal state.
        truncations: True on the last row of an episode that was cut.
        episode_returns: Shape [episodes], and NaN for an unfinished episode.
        times: After subsampling, each row's step in its episode.
        original_lengths: After subsampling, the number of steps that each episode had.
        has_boundaries: False where it is not known at which rows episodes start.
        environment: The one that they were recorded in, or else were checked against.
        action_masks: What was legal at each observation, as `torchgail.actions` describes it.

    Its length counts steps, whereas indexing and iteration give episodes.
    """

    observations: Array
    actions: Array
    terminations: Array
    truncations: Array
    rewards: Array | None = None
    next_observations: Array | None = None
    episode_returns: Array | None = None
    times: Array | None = None
    original_lengths: Array | None = None
    has_boundaries: bool = True
    environment: str | None = None
    action_masks: Array | None = None

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        """Put sets end to end. What any of them lacks, the result lacks."""
        if len(parts) == 1:
            return parts[0]
        if any(part.times is not None for part in parts):
            parts = [part._with_times() for part in parts]
        parts = [replace(part, episode_returns=part.returns) for part in parts]
        columns = {
            name: np.concatenate([getattr(part, name) for part in parts])
            for name in ROW_FIELDS + EPISODE_FIELDS
            if all(getattr(part, name) is not None for part in parts)
        }
        origins = {part.environment for part in parts}
        return cls(
            **columns,
            has_boundaries=all(part.has_boundaries for part in parts),
            environment=origins.pop() if len(origins) == 1 else None,
        )

    def __len__(self) -> int:
        return len(self.actions)

    def __getitem__(self, episodes: int | slice | Sequence[int] | Array) -> Self:
        """Copy one episode, or those of a slice, a list of numbers or a mask."""
        self._require_boundaries()
        last_rows = self.last_rows
        chosen = np.atleast_1d(np.arange(len(last_rows))[episodes])
        if not len(chosen):
            raise InputError(f"That leaves none of the {len(last_rows):,} episodes. Choose others.")
        counts = self._row_counts()[chosen]
        return self._episodes(
            chosen, np.repeat(last_rows[chosen] - counts + 1, counts) + positions(counts)
        )

    def __iter__(self) -> Iterator[Self]:
        return self.episodes()

    def episodes(self) -> Iterator[Self]:
        self._require_boundaries()
        stops = (self.last_rows + 1).tolist()
        for number, (start, stop) in enumerate(zip([0, *stops], stops, strict=False)):
            yield self._episodes(np.array([number]), np.arange(start, stop))

    def __repr__(self) -> str:
        return f"<Demonstrations: {self.summary()}>"

    @property
    def last_rows(self) -> Array:
        """The index of each episode's last row."""
        ends = np.logical_or(self.terminations, self.truncations)
        ends[-1] = True
        return np.flatnonzero(ends)

    @property
    def episode_lengths(self) -> Array:
        """The number of environment steps in each episode, before any subsampling."""
        return self._row_counts() if self.original_lengths is None else self.original_lengths

    @property
    def num_episodes(self) -> int:
        return len(self.last_rows)

    @property
    def mean_length(self) -> float:
        """The mean number of environment steps in an episode, before any subsampling."""
        return float(self.episode_lengths.mean())

    @property
    def returns(self) -> Array | None:
        """Each episode's return, where they are known; NaN for an unfinished one."""
        is_whole = self.has_boundaries and self.times is None
        if self.episode_returns is None and self.rewards is not None and is_whole:
            return episode_sums(self.rewards, self.last_rows)
        return self.episode_returns

    @property
    def mean_return(self) -> float | None:
        """The mean return of the finished episodes, where it is known."""
        returns = self.returns
        return None if returns is None or np.isnan(returns).all() else float(np.nanmean(returns))

    @property
    def horizon(self) -> int | None:
        """The step at which the recording was cut, if its longest episodes were."""
        lengths, terminated = self.episode_lengths, self._terminated()
        longest = int(lengths.max())
        cut = (lengths == longest) & ~terminated
        if not self.has_boundaries or not cut.any():
            return None
        # The last episode alone may just be where the recorder stopped. It shows a limit only
        # if it far outlasts every episode that finished.
        outlasts = longest >= 2 * lengths[terminated].max(initial=0)
        if self.episode_returns is not None:  # An episode with no return was abandoned.
            cut &= ~np.isnan(self.episode_returns)
        return longest if cut[:-1].any() or (outlasts and cut.any()) else None

    def occupancy(self, gamma: float) -> tuple[Array, float]:
        """Return each row's share of the discounted occupancy, and the absorbing state's."""
        if not self.has_boundaries:
            return np.full(len(self), 1 / len(self)), 0.0
        counts = self._row_counts()
        first_rows = np.cumsum(counts) - counts
        times = self._times()
        weights = gamma ** (times - np.repeat(times[first_rows], counts))
        # An episode's rows share the mass 1 − γ^T of all its steps, however few were kept.
        tails = gamma**self.episode_lengths
        weights *= np.repeat((1 - tails) / np.add.reduceat(weights, first_rows), counts)
        absorbed = tails[self._terminated()].sum()
        total = weights.sum() + absorbed
        return weights / total, float(absorbed / total)

    def first(self, episodes: int) -> Self:
        """Keep the first episodes."""
        check_count("episodes", episodes)
        self._require_boundaries()
        if episodes > self.num_episodes:
            raise InputError(
                f"Asked for {episodes} episodes, but the demonstrations hold {self.num_episodes}. "
                "Lower `episodes`, or leave it unset to use them all."
            )
        return self[:episodes]

    def subsample(self, every: int) -> Self:
        """Keep one row in `every`. An episode's last kept row carries its end."""
        check_count("subsample", every)
        if every == 1:
            return self
        counts = self._row_counts()
        # Each episode starts one step later than the one before, or all would show the same
        # steps of a repeated route and the same phase of a periodic one.
        offsets = np.arange(len(counts)) % np.minimum(counts, every)
        kept = positions(counts) % every == np.repeat(offsets, counts)
        sparse = self._with_times()._take(ROW_FIELDS, np.flatnonzero(kept))
        last_kept = np.cumsum(kept)[self.last_rows] - 1
        sparse.terminations[last_kept] = self._terminated()
        sparse.truncations[last_kept] = ~self._terminated()
        return sparse

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a plain .npz to exactly this path, whole or not at all."""
        whole = replace(self, episode_returns=self.returns)
        values = {field.name: getattr(whole, field.name) for field in fields(whole)}
        arrays: dict[str, Any] = {k: np.asarray(v) for k, v in values.items() if v is not None}
        if pickled := [name for name, array in arrays.items() if array.dtype.hasobject]:
            raise InputError(
                f"Cannot save {path}: `{pickled[0]}` holds Python objects, expected numbers. "
                "Pass the demonstrations through load_demonstrations first."
            )
        arrays = {"format_version": np.array(FORMAT_VERSION)} | arrays
        is_large = self.observations[:1].nbytes >= LARGE_OBSERVATION
        write_arrays(Path(path).expanduser(), arrays, compress=is_large)

    def summary(self) -> str:
        """Describe the set in one line."""
        steps = counted(len(self), "step")
        if self.original_lengths is not None:
            steps += f" kept of {self.original_lengths.sum():,}"
        if not self.has_boundaries:
            return f"{steps} with no episode boundaries, mean return unknown"
        mean_return = "unknown" if self.mean_return is None else f"{self.mean_return:.2f}"
        return f"{counted(self.num_episodes, 'episode')}, {steps}, mean return {mean_return}"

    def _row_counts(self) -> Array:
        return np.diff(self.last_rows, prepend=-1)

    def _terminated(self) -> Array:
        return np.asarray(self.terminations[self.last_rows], bool)

    def _times(self) -> Array:
        return positions(self._row_counts()) if self.times is None else self.times

    def _with_times(self) -> Self:
        """Write down what can no longer be worked out once rows are left out."""
        lengths, returns = self.episode_lengths, self.returns
        return replace(self, times=self._times(), original_lengths=lengths, episode_returns=returns)

    def _require_boundaries(self) -> None:
        if not self.has_boundaries:
            raise InputError(
                "Cannot take episodes from steps that have no episode boundaries. "
                "Leave `episodes` unset, or add a column that numbers the episodes."
            )

    def _episodes(self, numbers: Array, rows: Array) -> Self:
        part = self._take(ROW_FIELDS, rows)._take(EPISODE_FIELDS, numbers)
        part.truncations[rows == len(self) - 1] |= not self.terminations[-1]
        return part

    def _take(self, names: Sequence[str], indices: Array) -> Self:
        """Copy the chosen entries, so that a small part does not keep a large file in memory."""
        columns = {name: getattr(self, name) for name in names}
        return replace(self, **{k: v[indices] for k, v in columns.items() if v is not None})


def episode_sums(values: Array, last_rows: Array) -> Array:
    return np.add.reduceat(values, np.append(0, last_rows[:-1] + 1), dtype=np.float64)


def check_count(name: str, value: object, least: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"`{name}` must be a whole number of at least {least}, not {value!r}.")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def positions(counts: Array) -> Array:
    """Number the rows of each episode from 0."""
    return np.asarray(np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts))

"""Expert steps, and the weights that make them comparable with a discounted occupancy."""

from dataclasses import dataclass

import numpy as np

from torchgail.spaces import Array


@dataclass(frozen=True, eq=False)
class Demonstrations:
    """One row a step, with episodes end to end. The last row always ends an episode."""

    observations: Array
    actions: Array
    terminations: Array
    truncations: Array

    @property
    def episode_lengths(self) -> Array:
        return np.diff(np.flatnonzero(self.terminations | self.truncations), prepend=-1)

    @property
    def num_episodes(self) -> int:
        return len(self.episode_lengths)

    @property
    def mean_length(self) -> float:
        """The mean number of environment steps in an episode, before any subsampling."""
        return float(self.episode_lengths.mean())

    @property
    def horizon(self) -> int | None:
        """The step at which the recording was cut, if its longest episode was."""
        lengths = self.episode_lengths
        cut = lengths[~self.terminations[np.cumsum(lengths) - 1]]
        return int(lengths.max()) if lengths.max() in cut else None

    def occupancy(self, gamma: float) -> tuple[Array, float]:
        """Return each row's share of the discounted occupancy, and the absorbing state's."""
        lengths = self.episode_lengths
        times = np.arange(len(self.actions)) - np.repeat(np.cumsum(lengths) - lengths, lengths)
        weights = gamma**times
        tail = weights[self.terminations].sum() * gamma / (1 - gamma)
        total = weights.sum() + tail
        return weights / total, float(tail / total)

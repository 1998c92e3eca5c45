"""One layout for observations, shared by demonstrations, samplers and saved policies.

An observation takes three forms:

- raw: what the environment returns;
- rows: a NumPy array with one row an observation. Tuple and Dict spaces give a structured
  array, whose fields are the Dict's keys or "0", "1", ...;
- inputs: what torch modules receive. A finite space gives state numbers (int64, [n]), a Box
  keeps its shape ([n, *shape]), and anything else is flattened with its categorical parts one-hot
  ([n, features]). Both have the narrowest of uint8, float32 and float64 that loses nothing.
"""

import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Self

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from numpy.typing import DTypeLike, NDArray

from torchgail.actions import Actions
from torchgail.errors import InputError

Array = NDArray[Any]

# A product of categorical parts with more states than this is treated as features, because
# demonstrations would cover too little of a table.
MAX_PRODUCT_STATES = 2_000
MAX_FEATURES = 500_000


@dataclass(frozen=True)
class Leaf:
    """One array-valued part of an observation.

    Attributes:
        path: The Dict keys and Tuple positions that lead to it.
        sizes: The number of values of each entry, flattened; empty for a Box.
        starts: The lowest value of each entry, flattened; empty for a Box.
    """

    path: tuple[str | int, ...]
    shape: tuple[int, ...]
    dtype: str
    sizes: tuple[int, ...] = ()
    starts: tuple[int, ...] = ()

    def column(self, rows: Array) -> Array:
        """View this part of the rows, shape [n, *shape]."""
        for key in self.path:
            rows = rows[str(key)]
        return rows

    def pick(self, observation: Any) -> Any:
        """Take this part from a raw observation."""
        for key in self.path:
            observation = observation[key]
        return observation

    def digits(self, rows: Array) -> Array:
        """Return the categorical entries counted from 0, shape [n, entries]."""
        values = self.column(rows).reshape(len(rows), len(self.sizes))
        digits: Array = values.astype(np.int64) - self.starts
        return digits


@dataclass(frozen=True)
class Spaces:
    """An environment's observation layout and its actions.

    Attributes:
        as_features: Take observations as plain numbers: not as images, nor as the states of a
            table, which cannot serve where a state's legal actions vary.
    """

    leaves: tuple[Leaf, ...]
    actions: Actions
    as_features: bool = False

    @classmethod
    def of(cls, env: gym.Env[Any, Any]) -> Self:
        if (actions := Actions.of(env.action_space)) is None:
            if type(env.action_space).__module__.startswith("gym."):
                raise InputError(
                    f"{env_name(env)} has the spaces of the old gym. Use gymnasium.spaces, or wrap "
                    "it in shimmy.GymV21CompatibilityV0(env=...)."
                )
            raise InputError(
                f"{env_name(env)} has the action space {one_line(env.action_space)}, but torchgail "
                "needs Discrete, MultiDiscrete or MultiBinary actions. Choose another environment, "
                "or wrap one with Box actions in gymnasium.wrappers.DiscretizeAction."
            )
        leaves = tuple(_leaves(env.observation_space, ()))
        if not leaves:
            raise InputError(
                f"{env_name(env)} has the observation space {one_line(env.observation_space)}. "
                "Wrap it to give Box, Discrete, MultiDiscrete, MultiBinary, Tuple or Dict."
            )
        layout = cls(leaves, actions)
        if not layout.num_states and layout.num_features > MAX_FEATURES:
            raise InputError(
                f"An observation of {env_name(env)} makes {layout.num_features:,} inputs, past the "
                f"limit of {MAX_FEATURES:,}. Give wide ranges as a Box, and shrink large images."
            )
        return layout

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Self:
        leaves = tuple(
            Leaf(
                tuple(x["path"]),
                tuple(x["shape"]),
                x["dtype"],
                tuple(x["sizes"]),
                tuple(x["starts"]),
            )
            for x in saved["leaves"]
        )
        if "actions" not in saved:  # Format versions 1 and 2.
            return cls(leaves, Actions((saved["num_actions"],), (saved["first_action"],)))
        return cls(leaves, Actions(**saved["actions"]), saved["as_features"])

    @property
    def num_actions(self) -> int:
        """The outputs of a network: one for each action, or for each value of a factored one."""
        return self.actions.width

    @cached_property
    def is_nested(self) -> bool:
        return bool(self.leaves[0].path)

    @cached_property
    def row_dtype(self) -> np.dtype[Any]:
        return _row_dtype(self.leaves, 0).base

    @cached_property
    def row_shape(self) -> tuple[int, ...]:
        return () if self.is_nested else self.leaves[0].shape

    @cached_property
    def sizes(self) -> tuple[int, ...]:
        """The number of values of every categorical entry."""
        return tuple(size for leaf in self.leaves for size in leaf.sizes)

    @cached_property
    def num_states(self) -> int:
        """The size of a finite space, and 0 for any other."""
        states = math.prod(self.sizes)
        is_small = len(self.sizes) == 1 or states <= MAX_PRODUCT_STATES
        suits_table = is_small and not (self.as_features or self.actions.is_factored)
        return states if suits_table and all(leaf.sizes for leaf in self.leaves) else 0

    @cached_property
    def num_features(self) -> int:
        """The numbers in one input, where the space is not finite."""
        return sum(sum(leaf.sizes) or math.prod(leaf.shape) for leaf in self.leaves)

    @cached_property
    def input_dtype(self) -> np.dtype[Any]:
        """The type of inputs, where the space is not finite."""
        if self.row_dtype in (np.uint8, np.bool_) and not self.sizes:
            return np.dtype(np.uint8)
        return np.result_type(np.float32, *(leaf.dtype for leaf in self.leaves if not leaf.sizes))

    @cached_property
    def table_width(self) -> int:
        """The numbers in one observation."""
        return sum(math.prod(leaf.shape) for leaf in self.leaves)

    @property
    def row_bytes(self) -> int:
        return self.row_dtype.itemsize * math.prod(self.row_shape)

    @property
    def input_bytes(self) -> int:
        return 8 if self.num_states else self.num_features * self.input_dtype.itemsize

    def require_same(self, other: Self, owner: str) -> None:
        """Refuse to use what `owner` learned on these spaces in an environment with `other`."""
        ours, theirs = (f"{spaces.outline} and {spaces.actions}" for spaces in (self, other))
        if ours != theirs:
            raise InputError(
                f"{owner} is for {ours}, but the environment has {theirs}. "
                "Use the environment that it was made for."
            )

    @property
    def outline(self) -> str:
        parts = [
            (f"{leaf.sizes} values from {leaf.starts}" if leaf.sizes else f"shape {leaf.shape}")
            + "".join(f" at [{key!r}]" for key in leaf.path)
            for leaf in self.leaves
        ]
        return f"observations of {', '.join(parts)}"

    def stack(self, observations: Sequence[Any] | Array) -> Array:
        """Turn raw observations into rows. Rows pass through."""
        if not self.is_nested:
            return _cast(observations, self.row_dtype)
        if isinstance(observations, np.ndarray) and observations.dtype == self.row_dtype:
            return observations
        rows = np.empty(len(observations), self.row_dtype)
        for leaf in self.leaves:
            leaf.column(rows)[...] = _cast([leaf.pick(x) for x in observations], leaf.dtype)
        return rows

    def unbatched(self, batch: Any) -> Array:
        """Turn a vector environment's observations, an array for each part, into rows."""
        if not self.is_nested:
            return np.asarray(batch)
        rows = np.empty(len(self.leaves[0].pick(batch)), self.row_dtype)
        for leaf in self.leaves:
            leaf.column(rows)[...] = _cast(leaf.pick(batch), leaf.dtype)
        return rows

    def checked_rows(self, observations: Sequence[Any] | Array) -> Array:
        """Do `stack` for observations that may not belong to this space."""
        try:
            rows = self.stack(observations)
        except InputError:
            raise
        except (ValueError, TypeError, KeyError, IndexError, OverflowError) as error:
            raise InputError(
                f"These observations do not fit the space that was trained on: {one_line(error)}. "
                "Pass them as that environment returns them."
            ) from error
        if not rows.ndim or rows.shape[1:] != self.row_shape:
            raise InputError(
                f"Expected observations of shape {self.row_shape}, but got {rows.shape[1:]}. "
                "`predict` takes one observation and `probs` a batch."
            )
        for leaf in self.leaves:
            if not leaf.sizes and not np.isfinite(leaf.column(rows)).all():
                raise InputError("An observation holds NaN or infinity. Pass finite numbers.")
            if leaf.sizes and ((digits := leaf.digits(rows)) % leaf.sizes != digits).any():
                raise InputError(
                    f"An observation lies outside the space that was trained on, of sizes "
                    f"{leaf.sizes} starting at {leaf.starts}. Use that environment's observations."
                )
        return rows

    def inputs(self, rows: Array) -> Array:
        """Turn rows into what torch modules receive."""
        if not self.sizes and not self.is_nested:
            return rows.astype(self.input_dtype)
        if self.num_states:
            digits = np.concatenate([leaf.digits(rows) for leaf in self.leaves], axis=1)
            try:
                return np.asarray(np.ravel_multi_index(tuple(digits.T), self.sizes))
            except ValueError as error:
                raise InputError(
                    f"An observation lies outside the environment's space of sizes {self.sizes}. "
                    "Correct its observation_space."
                ) from error
        features = [_features(leaf, rows) for leaf in self.leaves]
        return np.concatenate(features, axis=1, dtype=self.input_dtype)

    def all_rows(self) -> Array:
        """List a finite space, in the order of its state numbers."""
        digits = np.stack(np.unravel_index(np.arange(self.num_states), self.sizes), axis=1)
        rows = np.empty((self.num_states, *self.row_shape), self.row_dtype)
        for leaf in self.leaves:
            own, digits = np.split(digits, [len(leaf.sizes)], axis=1)
            leaf.column(rows)[...] = (own + leaf.starts).reshape(-1, *leaf.shape)
        return rows


def env_name(env: gym.Env[Any, Any]) -> str:
    spec = env.unwrapped.spec
    return spec.id if spec else type(env.unwrapped).__name__


def one_line(value: object) -> str:
    return " ".join(str(value).split())


def _leaves(space: gym.Space[Any], path: tuple[str | int, ...]) -> Iterator[Leaf]:
    if isinstance(space, spaces.Dict):
        for key, part in space.spaces.items():
            yield from _leaves(part, (*path, key))
    elif isinstance(space, spaces.Tuple):
        for position, part in enumerate(space.spaces):
            yield from _leaves(part, (*path, position))
    elif isinstance(space, spaces.Box):
        yield Leaf(path, space.shape, str(space.dtype))
    elif isinstance(space, spaces.Discrete):
        yield _categorical(space, path, space.n, space.start)
    elif isinstance(space, spaces.MultiDiscrete):
        yield _categorical(space, path, space.nvec, space.start)
    elif isinstance(space, spaces.MultiBinary):
        yield _categorical(space, path, np.full(space.shape, 2), np.zeros(space.shape, int))
    elif path:
        name = ".".join(map(str, path))
        warnings.warn(
            f"The observation field {name!r} is a {type(space).__name__}, which torchgail leaves "
            "out. If the task depends on it, wrap the environment to turn it into numbers.",
            stacklevel=1,
        )


def _categorical(
    space: gym.Space[Any], path: tuple[str | int, ...], sizes: Any, starts: Any
) -> Leaf:
    flat_sizes, flat_starts = (tuple(np.ravel(part).tolist()) for part in (sizes, starts))
    return Leaf(path, np.shape(sizes), str(space.dtype), flat_sizes, flat_starts)


def _row_dtype(leaves: Sequence[Leaf], depth: int) -> np.dtype[Any]:
    if len(leaves[0].path) == depth:
        return np.dtype((leaves[0].dtype, leaves[0].shape))
    fields: dict[str, list[Leaf]] = {}
    for leaf in leaves:
        fields.setdefault(str(leaf.path[depth]), []).append(leaf)
    return np.dtype([(name, _row_dtype(parts, depth + 1)) for name, parts in fields.items()])


def _cast(values: Any, dtype: DTypeLike) -> Array:
    """Cast, but never round or wrap a value into a whole type."""
    given = np.asarray(values)
    if given.dtype == dtype or np.dtype(dtype).kind == "f":
        return given.astype(dtype, copy=False)
    with np.errstate(invalid="ignore"):
        cast = given.astype(dtype)
    if (changed := cast != given).any():
        raise InputError(
            f"An observation holds {given[changed][0]}, which the space's {cast.dtype} cannot. "
            "Scale and round the observations, or give the observation_space their own dtype."
        )
    return cast


def _features(leaf: Leaf, rows: Array) -> Array:
    if not leaf.sizes:
        return leaf.column(rows).reshape(len(rows), math.prod(leaf.shape))
    one_hot = np.zeros((len(rows), sum(leaf.sizes)), np.float32)
    offsets = np.cumsum(leaf.sizes) - leaf.sizes
    np.put_along_axis(one_hot, leaf.digits(rows) + offsets, 1.0, axis=1)
    return one_hot

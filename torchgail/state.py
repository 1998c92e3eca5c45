"""State that a checkpoint holds, through torch's `state_dict` protocol."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from torch import Tensor


class Stateful:
    """Override both methods, or list in `saved` the attributes that they are to cover.

    Such an attribute has a `state_dict` of its own, as modules and optimisers do, or is a NumPy
    generator, or plain data: numbers, text, arrays, tensors, and lists, tuples and dicts of those.
    """

    saved: ClassVar[tuple[str, ...]] = ()

    def state_dict(self) -> dict[str, Any]:
        """Return plain data. As in torch, it shares its arrays with this object."""
        return {name: state_of(getattr(self, name)) for name in self.saved}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        for name in self.saved:
            setattr(self, name, loaded(getattr(self, name), state[name]))


def has_state(value: Any) -> bool:
    return hasattr(value, "state_dict") or hasattr(value, "saved")


def state_of(value: Any) -> Any:
    if isinstance(value, np.random.Generator):
        return value.bit_generator.state
    return (
        getattr(type(value), "state_dict", Stateful.state_dict)(value)
        if has_state(value)
        else value
    )


def loaded(current: Any, state: Any) -> Any:
    """Put `state` into `current` where that keeps its identity, and return the result."""
    if isinstance(current, np.random.Generator):
        current.bit_generator.state = state
    elif has_state(current):
        getattr(type(current), "load_state_dict", Stateful.load_state_dict)(current, state)
    elif isinstance(current, Tensor) and isinstance(state, Tensor):
        return state.to(current.device)
    else:
        return state
    return current

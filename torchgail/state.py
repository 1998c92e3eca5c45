"""State that a checkpoint holds, through torch's `state_dict` protocol."""

from collections.abc import Mapping
from typing import Any, ClassVar

from torch import Tensor


class Stateful:
    """Override both methods, or list in `saved` the attributes that they are to cover.

    Such an attribute has a `state_dict` of its own, as modules and optimisers do, or is plain
    data: numbers, text, arrays, tensors, and lists, tuples and dicts of those.
    """

    saved: ClassVar[tuple[str, ...]] = ()

    def state_dict(self) -> dict[str, Any]:
        """Return plain data. As in torch, it shares its arrays with this object."""
        values = {name: getattr(self, name) for name in self.saved}
        return {k: v.state_dict() if hasattr(v, "state_dict") else v for k, v in values.items()}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        for name in self.saved:
            current, value = getattr(self, name), state[name]
            if hasattr(current, "load_state_dict"):
                current.load_state_dict(value)
            elif isinstance(current, Tensor):
                setattr(self, name, value.to(current.device))
            else:
                setattr(self, name, value)

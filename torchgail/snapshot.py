"""Copying a trainer's state to and from plain data.

An object takes part by naming its attributes in `saved`. Those may hold numbers, arrays, tensors,
lists and dicts of them, torch modules, NumPy generators, and other such objects.
"""

from typing import Any

import numpy as np
from torch import nn


def capture(source: Any) -> Any:
    """Return nested plain data. Arrays are shared with `source`, so write them out at once."""
    if isinstance(source, nn.Module):
        return dict(source.state_dict())
    if isinstance(source, np.random.Generator):
        return source.bit_generator.state
    if hasattr(source, "saved"):
        return {name: capture(getattr(source, name)) for name in source.saved}
    return source


def restore(target: Any, state: Any) -> Any:
    """Put `state` into `target` where that keeps its identity, and return the restored value."""
    if isinstance(target, nn.Module):
        target.load_state_dict(state)
    elif isinstance(target, np.random.Generator):
        target.bit_generator.state = state
    elif hasattr(target, "saved"):
        for name in target.saved:
            setattr(target, name, restore(getattr(target, name), state[name]))
        if hasattr(target, "after_restore"):
            target.after_restore()
    else:
        return state
    return target

"""Moving arrays to a device without waiting for it."""

import torch
from torch import Tensor

from torchgail.spaces import Array


def as_tensor(array: Array, device: torch.device, dtype: torch.dtype | None = None) -> Tensor:
    # CUDA copies the array aside before it returns. Others may read it after it has changed.
    return torch.from_numpy(array).to(device, dtype, non_blocking=device.type == "cuda")


def as_inputs(inputs: Array, device: torch.device) -> Tensor:
    """Keep the type. MPS has no float64, which therefore waits on the CPU for its module."""
    if inputs.dtype == "float64" and device.type == "mps":
        return torch.from_numpy(inputs)
    return as_tensor(inputs, device)


def may_hold(condition: Tensor) -> bool:
    """Read a condition on the CPU. Elsewhere that means waiting, so the answer is yes."""
    return not condition.is_cpu or bool(condition)


def take(tensor: Tensor, rows: Array) -> Tensor:
    return tensor.index_select(0, as_tensor(rows, tensor.device))

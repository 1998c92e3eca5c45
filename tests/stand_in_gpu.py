"""A CPU that keeps CUDA's rules, for machines with no GPU. It says nothing of kernels or speed."""

from types import SimpleNamespace

import numpy as np
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

GPU = torch.device("cuda", 0)
READS = {"item", "tolist", "nonzero", "__bool__", "__float__", "__int__", "__index__"}
MAY_MIX = {"copy_", "__set__", "_has_compatible_shallow_copy_type"}


def is_on_gpu(tensor):
    return getattr(tensor.untyped_storage(), "is_on_gpu", False)


def placed(result):
    for tensor in tree_leaves(result):
        if isinstance(tensor, torch.Tensor):
            tensor.untyped_storage().is_on_gpu = True
    return result


class StandInGpu(TorchFunctionMode):
    """Refuses to mix devices or to give NumPy a GPU's tensor, and counts waits and uploads."""

    def __init__(self, monkeypatch):
        super().__init__()
        self.waits = self.uploaded_bytes = 0
        generator = torch.Generator
        backend = SimpleNamespace(get_rng_state=lambda _: None, set_rng_state=lambda *_: None)
        monkeypatch.setattr(torch, "get_device_module", lambda _: backend)
        monkeypatch.setattr(torch, "Generator", lambda _: generator())

    def __torch_function__(self, function, types, arguments=(), options=None):
        options, name = dict(options or {}), function.__name__
        tensors = [x for x in tree_leaves((arguments, options)) if isinstance(x, torch.Tensor)]
        if name in ("to", "cpu"):
            return (
                self.move(*arguments, **options) if name == "to" else self.move(*arguments, "cpu")
            )
        if (device := options.get("device")) is not None and torch.device(device).type == "cuda":
            return placed(function(*arguments, **options | {"device": "cpu"}))
        if not any(map(is_on_gpu, tensors)):
            return function(*arguments, **options)
        if name == "__get__":
            answers = {"device": GPU, "is_cpu": False, "is_cuda": True}
            return answers.get(function.__self__.__name__, function(*arguments))
        assert name not in ("numpy", "__array__"), "A GPU's tensor must go to the CPU first."
        is_mixed = any(x.dim() and not is_on_gpu(x) for x in tensors)
        if name in ("__getitem__", "__setitem__"):
            assert is_on_gpu(arguments[0]), "A CPU's tensor takes no index from a GPU."
            is_mixed |= any(isinstance(x, np.ndarray) for x in tree_leaves(arguments))
        else:
            assert name in MAY_MIX or not is_mixed, f"{name} got tensors on two devices."
        self.waits += name in READS or is_mixed
        result = function(*arguments, **options)
        return result if name in MAY_MIX else placed(result)

    def move(self, tensor, *arguments, **options):
        device, dtype, non_blocking, _ = torch._C._nn._parse_to(
            *arguments, **{k: v for k, v in options.items() if k != "copy"}
        )
        if arguments and isinstance(arguments[0], torch.Tensor) and is_on_gpu(arguments[0]):
            device = GPU
        was, will_be = (
            is_on_gpu(tensor),
            is_on_gpu(tensor) if device is None else device.type == "cuda",
        )
        self.waits += was != will_be and (was or not non_blocking)
        self.uploaded_bytes += tensor.nbytes * (will_be and not was)
        moved = tensor.to(dtype or tensor.dtype, copy=was != will_be or options.get("copy", False))
        return placed(moved) if will_be else moved

"""Files of plain tensors from `torch.save`."""

import pickle
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from torchgail.demos.limits import SizeBudget
from torchgail.demos.readers.source import CONVERT_PICKLE
from torchgail.errors import InputError


def read_torch(path: Path, budget: SizeBudget) -> Any:
    import torch

    with zipfile.ZipFile(path) as archive:
        SizeBudget().spend(sum(member.file_size for member in archive.infolist()), "the tensors")
        if any(name.endswith("/constants.pkl") for name in archive.namelist()):
            raise InputError(
                "found a TorchScript model, expected steps. Record its episodes first."
            )

    def arrays(found: Any) -> Any:
        if isinstance(found, torch.Tensor):
            budget.spend(found.nbytes, "the tensors")  # A view may be far larger than its storage.
            return (
                found.detach()
                .to(torch.float32 if found.dtype is torch.bfloat16 else found.dtype)
                .numpy()
            )
        if isinstance(found, Mapping):
            return {key: arrays(value) for key, value in found.items()}
        if isinstance(found, list | tuple):
            budget.spend(8 * len(found), "the lists")
            return (list if isinstance(found, list) else tuple)(map(arrays, found))
        return found

    try:
        with path.open("rb") as file:
            return arrays(torch.load(file, map_location="cpu", weights_only=True))
    except pickle.UnpicklingError:
        raise InputError(
            f"found a pickle of more than plain tensors from torch.save. {CONVERT_PICKLE}"
        ) from None

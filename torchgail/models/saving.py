"""What policies and rewards share: taking raw observations, saving and loading."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

import torch
from torch import Tensor, nn

from torchgail.archive import read_archive, write_archive
from torchgail.devices import as_inputs
from torchgail.errors import DivergenceError, InputError
from torchgail.models.networks import device_of, seeded_torch
from torchgail.models.optimizer import lay_out
from torchgail.spaces import Array, Spaces, one_line


class SavedModule(nn.Module):
    """A module that knows its spaces and the options that rebuild it."""

    kind: ClassVar[str]

    def __init__(self, spaces: Spaces, **options: Any) -> None:
        super().__init__()
        self.spaces = spaces
        self.own_modules = [name for name, value in options.items() if isinstance(value, nn.Module)]
        self.options = {
            name: list(value) if isinstance(value, Sequence) else value
            for name, value in options.items()
            if value is not None and name not in self.own_modules
        }

    def inputs(self, observations: Sequence[Any] | Array) -> Tensor:
        """Check and encode raw observations."""
        rows = self.spaces.checked_rows(observations)
        return as_inputs(self.spaces.inputs(rows), device_of(self))

    def all_states(self) -> Tensor:
        return torch.arange(self.spaces.num_states, device=device_of(self))

    def save(self, path: str | Path) -> None:
        """Write the weights, the encoding and the architecture to one file."""
        weights = self.state_dict()
        if not all(weight.isfinite().all() for weight in weights.values()):
            raise DivergenceError(
                f"The {self.kind} has non-finite weights, so it was not saved. "
                "Train again with smaller step sizes."
            )
        contents = {
            "class": type(self).__name__,
            "spaces": self.spaces.to_dict(),
            "options": self.options,
            "own_modules": self.own_modules,
            "weights": dict(weights),
        }
        write_archive(Path(path), self.kind, contents)

    def load_weights(self, weights: Mapping[str, Tensor], version: int) -> None:
        self.load_state_dict(
            upgraded_weights(weights, self.state_dict()) if version < 2 else weights
        )

    @classmethod
    def load(cls, path: Path, own_modules: Mapping[str, nn.Module]) -> Self:
        path = path / f"{cls.kind}.npz" if path.is_dir() else path
        saved, version = read_archive(path, cls.kind)
        for name in saved["own_modules"]:
            if name not in own_modules:
                raise InputError(
                    f"{path} was trained with your own {name}, whose code is not in the file. "
                    f"Pass a fresh one: load_{cls.kind}(path, {name}=YourModule())."
                )
        built = {kind.__name__: kind for kind in _subclasses(cls)}.get(saved["class"])
        if built is None:
            raise InputError(
                f"{path} holds a {saved['class']}, whose code is not in the file. "
                "Import the module that defines that class first."
            )
        try:
            with seeded_torch(0):
                module: Self = built(
                    Spaces.from_dict(saved["spaces"]), **saved["options"], **own_modules
                )
            module.cpu().load_weights(saved["weights"], version)
        except (KeyError, TypeError, RuntimeError) as error:
            raise InputError(
                f"Cannot rebuild the {saved['class']} in {path}: {one_line(error)} "
                "Pass the same modules that it was trained with, and no others."
            ) from error
        lay_out(module)
        return module.eval()


def upgraded_weights(old: Mapping[str, Tensor], fresh: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Complete weights of format version 1, which had no input centre and one absorbing reward."""
    ranking = {k: v for k, v in fresh.items() if k.startswith(("ranking.", "ending_"))}
    centres = {k: torch.zeros_like(v) for k, v in fresh.items() if k.endswith("encoder.centre")}
    return centres | ranking | dict(old)


def _subclasses(base: type[Any]) -> Iterator[type[Any]]:
    """List the classes already defined, so that a file never causes an import."""
    for subclass in base.__subclasses__():
        yield subclass
        yield from _subclasses(subclass)

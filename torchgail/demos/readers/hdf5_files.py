"""Reading arrays from an HDF5 file without ever leaving that file."""

from pathlib import Path
from typing import Any, Self

from torchgail.demos.columns import listed
from torchgail.demos.limits import SizeBudget
from torchgail.errors import InputError, import_extra
from torchgail.spaces import Leaf, Spaces


class Hdf5File:
    """An open file whose reads count against the size limit. Use it in a `with` statement."""

    def __init__(self, path: Path, budget: SizeBudget) -> None:
        self._h5py = import_extra("h5py", "formats", "Reading HDF5 files")
        self._budget = budget
        self.root = self._h5py.File(path, "r")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.root.close()

    def member(self, group: Any, name: str) -> Any:
        is_group = isinstance(group, self._h5py.Group)
        link = group.get(name, getlink=True) if is_group else None
        if link is None:
            raise InputError(
                f"expected `{name}` in {listed([group.name])}, but found "
                f"{listed(group) if is_group else 'an array'}. Check that the data is whole and "
                "comes from this environment."
            )
        # A soft link is refused too, since its target may pass through an external one.
        if not isinstance(link, self._h5py.HardLink):
            raise _not_stored_here(name, "a link")
        return group[name]

    def dataset(self, group: Any, name: str) -> Any:
        """Find an array and count its size, without reading it."""
        dataset = self.member(group, name)
        if not isinstance(dataset, self._h5py.Dataset):
            raise InputError(
                f"`{name}` is a group of {listed(dataset)}, expected an array. Check that the "
                "demonstrations come from this environment."
            )
        if dataset.is_virtual or dataset.external:
            raise _not_stored_here(name, "stored in another file")
        self._budget.spend(dataset.nbytes, f"`{name}`")
        return dataset

    def leaves(self, group: Any, name: str, spaces: Spaces) -> dict[Leaf, Any]:
        """Find the array of each part of an observation. Tuples are named as Minari names them."""
        datasets = {}
        for leaf in spaces.leaves:
            parent, key = group, name
            for part in leaf.path:
                parent = self.member(parent, key)
                key = f"_index_{part}" if isinstance(part, int) else part
            datasets[leaf] = self.dataset(parent, key)
        return datasets

    def is_group(self, group: Any, name: str) -> bool:
        return isinstance(self.member(group, name), self._h5py.Group)


def _not_stored_here(name: str, what: str) -> InputError:
    return InputError(
        f"`{name}` is {what}, expected data in the file itself. Copy the data into the file."
    )

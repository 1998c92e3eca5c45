"""The `imitation` library's datasets: Arrow or Parquet shards with one row an episode."""

import json
from pathlib import Path

from torchgail.demos.limits import SizeBudget
from torchgail.demos.readers.arrow_files import table_pieces
from torchgail.demos.readers.source import Source
from torchgail.errors import InputError, listed


def read_imitation_folder(folder: Path, budget: SizeBudget) -> Source:
    state = json.loads((folder / "state.json").read_bytes())
    names = [entry["filename"] for entry in state["_data_files"]]
    if outside := [name for name in names if Path(name).name != name]:
        raise InputError(
            f"state.json lists the shard {listed(outside[:1])}, expected a file in the dataset's "
            "own folder. Save the trajectories again."
        )
    budget.foresee(sum((folder / name).stat().st_size for name in names), "the shards")
    pieces = (piece for name in names for piece in table_pieces(folder / name, budget))
    return Source("imitation dataset", pieces)

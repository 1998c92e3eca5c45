"""Refusing observations that lie well outside the environment's Box."""

import numpy as np

from torchgail.demos.columns import Columns
from torchgail.demos.rows import leaf_name
from torchgail.demos.validation import OVERRIDE
from torchgail.environments import Env
from torchgail.errors import InputError
from torchgail.spaces import Spaces

# A share of the Box's width. A last step slightly outside is normal, and so are loose bounds.
MARGIN = 0.25


def check_bounds(columns: Columns, env: Env, spaces: Spaces) -> None:
    for leaf in (leaf for leaf in spaces.leaves if not leaf.sizes):
        box, values = leaf.pick(env.observation_space), leaf.column(columns["observations"])
        values = values.reshape(len(values), -1)
        low, high = (np.ravel(bound).astype(np.float64) for bound in (box.low, box.high))
        # Reducing down the columns of a narrow table is slow, so those are taken one by one.
        extremes = [
            f(values, 0) if values.shape[1] > 16 else [f(column) for column in values.T]
            for f in (np.min, np.max)
        ]
        least, most = np.array(extremes, np.float64)
        margin = MARGIN * np.where(np.isfinite(high - low), high - low, most - least)
        if (outside := (least < low - margin) | (most > high + margin)).any():
            feature = int(outside.argmax())
            column = values[:, feature]
            row = int(np.maximum(low[feature] - column, column - high[feature]).argmax())
            raise InputError(
                f"feature {feature} of `{leaf_name('observations', leaf)}` is {column[row]:.4g} at "
                f"{columns.place(row)}, far outside the environment's bounds of "
                f"{low[feature]:.4g} to {high[feature]:.4g}. Check the units, the order of the "
                f"columns and the environment. {OVERRIDE}"
            )

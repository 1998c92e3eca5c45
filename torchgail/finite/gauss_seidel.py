"""A preconditioner that carries values along a whole corridor of states in one pass."""

import numpy as np
from numba import boolean, float64, int64, uint32
from scipy import sparse
from scipy.sparse.linalg import LinearOperator

from torchgail.envs import compiled
from torchgail.spaces import Array


def gauss_seidel(matrix: sparse.csr_array) -> LinearOperator:
    """Approximate the inverse by one forward and one backward sweep."""
    diagonal = np.array(matrix.diagonal())
    lower, upper = (
        (part.indptr.astype(np.int64), part.indices.astype(np.uint32), part.data)
        for part in (sparse.tril(matrix, -1, "csr"), sparse.triu(matrix, 1, "csr"))
    )

    def apply(vector: Array) -> Array:
        forward = _substitute(*lower, diagonal, np.array(vector, float).ravel(), False)
        return _substitute(*upper, diagonal, diagonal * forward, True)

    return LinearOperator(matrix.shape, apply, dtype=float)


@compiled(float64[::1](int64[::1], uint32[::1], *[float64[::1]] * 3, boolean))
def _substitute(
    offsets: Array, columns: Array, entries: Array, diagonal: Array, target: Array, backward: bool
) -> Array:
    """Solve a triangular system, given its diagonal and its other entries in compressed rows."""
    solution = np.empty_like(target)
    for step in range(len(target)):
        row = len(target) - 1 - step if backward else step
        total = target[row]
        for entry in range(offsets[row], offsets[row + 1]):
            total -= entries[entry] * solution[columns[entry]]
        solution[row] = total / diagonal[row]
    return solution

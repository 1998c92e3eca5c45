"""What rows show of their own order, where the environment cannot replay them."""

import numpy as np

from torchgail.spaces import Array, Spaces

MAX_FEATURES = 64
MAX_TERMS = 100
DECISIVE = 0.5  # A sum of log ratios of squared errors.
JOLT = 6  # A change of this many standard deviations, such as a collision, would drown the rest.


def follows_action(
    seen: Array, following: Array, chosen: Array, rival: Array, spaces: Spaces
) -> bool:
    """Tell whether the change from row to row is owed to `chosen`, and not to `rival`."""
    gain, remainder = alignment_evidence(seen, following, rival, chosen, spaces)
    return gain > max(DECISIVE, 3 * remainder)


def alignment_evidence(
    seen: Array, following: Array, own: Array, later: Array, spaces: Spaces
) -> tuple[float, float]:
    """Regress the change on a polynomial in the observation, and on an action.

    An expert that merely reacts to a change also lets the later action explain it, but only in a
    fit on the earlier observation. So each feature counts by the worse of the fits on the two.

    Returns:
        How much better the later action explains the change, and what the own action then adds.
    """
    if spaces.table_width > MAX_FEATURES or len(seen) < 20:
        return 0.0, 0.0
    before, after = _numbers(seen, spaces), _numbers(following, spaces)
    spread, varies = np.vstack([before, after]).std(0), (after != before).any(0)
    before, after = ((x - before.mean(0))[:, varies] / spread[varies] for x in (before, after))
    change = after - before
    calm = (np.abs(change - change.mean(0)) <= JOLT * change.std(0) + 1e-9).all(1)
    before, after, change = before[calm], after[calm], change[calm]
    actions = [1.0 * spaces.actions.only(spaces.actions.columns(x[calm])) for x in (own, later)]
    actions = [x[:, x.any(0)] for x in actions]
    choices = max(x.shape[1] for x in actions)
    if not 0 < change.shape[1] <= (most := min(MAX_TERMS, len(change) // 4 - choices)):
        return 0.0, 0.0
    forward, backward = _terms(before, most), _terms(after, most)
    own_fits, later_fits = (
        np.array([_log_errors([terms, x], change) for terms in (forward, backward)])
        for x in actions
    )
    chance = (choices + 4) / (len(change) - forward.shape[1])
    gains = (own_fits - later_fits).min(0) - chance
    remainders = later_fits[0] - _log_errors([forward, *actions], change)
    return float(gains.clip(min=0).sum()), float(remainders.sum())


def jumps(seen: Array, rows: Array, others: Array, usual: Array, spaces: Spaces) -> Array:
    """Measure the change from `rows` to `others`, where 1 is a large step from a `usual` row."""
    if len(usual) < 10:
        return np.zeros(len(rows))
    most = max(1, 2**22 // spaces.table_width)
    changes, ordinary = (
        np.abs(_numbers(seen[y[:most]], spaces) - _numbers(seen[x[:most]], spaces))
        for x, y in ((rows, others), (usual, usual + 1))
    )
    scale = ordinary.mean(0) + 0.01 * ordinary.mean() + 1e-12
    sizes, usual_sizes = (np.log1p(x / scale).mean(1) for x in (changes, ordinary))
    return np.asarray(sizes / (np.quantile(usual_sizes, 0.95) + 1e-12))


def _numbers(rows: Array, spaces: Spaces) -> Array:
    """A category counts as its number, in which a move on a grid is a constant change."""
    parts = [leaf.column(rows).reshape(len(rows), -1) for leaf in spaces.leaves]
    return np.hstack(parts, dtype=np.float64)


def _terms(features: Array, most: int) -> Array:
    """Return the richest of three polynomials that has at most this many terms."""
    first, second = np.triu_indices(features.shape[1])
    for quadratic in (features[:, first] * features[:, second], features**2):
        if 2 * features.shape[1] + quadratic.shape[1] <= most:
            return np.hstack([features, quadratic, features**3])
    return features


def _log_errors(terms: list[Array], targets: Array) -> Array:
    """Fit by least squares. A perfect fit gets a floor, so that rounding decides nothing."""
    inputs = np.hstack(terms)
    gram = inputs.T @ inputs + 1e-6 * np.eye(inputs.shape[1])
    errors = targets - inputs @ np.linalg.solve(gram, inputs.T @ targets)
    variances = (errors**2).sum(0) / (len(inputs) - inputs.shape[1])
    return np.asarray(np.log(variances + 1e-4 * targets.var(0) + 1e-9))

"""Garnet: a random MDP with a chosen number of successors for each state and action."""

import numpy as np
from numpy.typing import NDArray

from .arguments import checked_integer
from .table_env import Outcomes, TableEnv, check_table_size

# Floyd's sampling costs the square of the subset's size; past this, a draw per row is quicker.
_LARGEST_VECTORISED_SUBSET = 64


class Garnet(TableEnv):
    """A random MDP that starts anywhere and never terminates.

    Each state and action has one reward, uniform on [0, 1], and successor probabilities that are
    uniform on the simplex. The same arguments give the same MDP.

    Args:
        states: The number of states.
        actions: The number of actions.
        branching: The number of distinct next states of each state and action.
        mdp_seed: Chooses the MDP, whereas the seed of `reset` chooses a trajectory in it.
    """

    def __init__(
        self, states: int = 50, actions: int = 4, branching: int = 3, mdp_seed: int = 0
    ) -> None:
        states = checked_integer("states", states, 1)
        actions = checked_integer("actions", actions, 1)
        branching = checked_integer("branching", branching, 1)
        if branching > states:
            raise ValueError(
                f"branching={branching} asks for more distinct next states than states={states}. "
                "Lower branching or raise states."
            )
        check_table_size(states, actions, branching, "Lower states, actions or branching.")
        rng = np.random.default_rng(checked_integer("mdp_seed", mdp_seed, 0))
        shape = states, actions, branching
        outcomes = Outcomes(
            probs=rng.dirichlet(np.ones(branching), size=(states, actions)),
            next_states=_random_subsets(rng, states * actions, branching, states).reshape(shape),
            rewards=rng.random((states, actions, 1)).repeat(branching, axis=2),
            terminated=np.zeros(shape, dtype=np.bool_),
        )
        super().__init__(outcomes, np.full(states, 1 / states))


def _random_subsets(
    rng: np.random.Generator, count: int, size: int, population: int
) -> NDArray[np.int64]:
    """Draw uniform subsets of range(population), shape [count, size]."""
    if size > _LARGEST_VECTORISED_SUBSET:
        return np.stack([rng.choice(population, size, replace=False) for _ in range(count)])
    members = np.empty((size, count), dtype=np.int64)
    for filled, largest in enumerate(range(population - size, population)):
        drawn = rng.integers(largest + 1, size=count)
        members[filled] = np.where((members[:filled] == drawn).any(axis=0), largest, drawn)
    return np.ascontiguousarray(members.T)

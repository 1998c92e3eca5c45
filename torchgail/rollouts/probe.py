"""Telling environments apart by what they do."""

from collections.abc import Iterator

import numpy as np

from torchgail.environments import Env
from torchgail.spaces import Array, Spaces
from torchgail.stepping import Stepper, observed

EPISODES, STEPS = 8, 6
MASK_STEPS = 300


def probe(env: Env) -> tuple[Array, int]:
    """Play a few fixed steps from one seed. Returns a summary of each, and how many there were.

    The environment keeps its random generator, but needs a `reset` afterwards.
    """
    spaces, own_rng, rng = Spaces.of(env), env.np_random, np.random.default_rng(0)
    stepper, seen, steps = Stepper(env, spaces), np.zeros((EPISODES, STEPS, 2)), 0
    for episode in range(EPISODES):
        stepper.reset(seed=None if episode else 0)
        for time, (inputs, terminated) in enumerate(_walk(stepper, rng, STEPS)):
            seen[episode, time], steps = (
                (inputs @ np.cos(np.arange(len(inputs))), terminated),
                steps + 1,
            )
    env.np_random = own_rng
    return seen, steps


def are_alike(one: Array, other: Array) -> bool:
    """Compare two probes, allowing for the rounding of another machine."""
    return np.allclose(one, other, rtol=1e-4, atol=1e-6, equal_nan=True)


def gives_masks(env: Env, spaces: Spaces) -> bool:
    stepper, own_rng = Stepper(env, spaces), env.np_random
    stepper.reset(seed=0)
    env.np_random = own_rng
    return stepper.mask is not None


def masks_by_state(env: Env, spaces: Spaces) -> tuple[Array, Array]:
    """Return the states of a short random walk and their masks; none if a reset gives no mask."""
    stepper, own_rng, rng = Stepper(env, spaces), env.np_random, np.random.default_rng(0)
    states, masks = list[int](), list[Array]()
    stepper.reset(seed=0)
    while stepper.mask is not None and len(states) < MASK_STEPS:
        for state, _ in _walk(stepper, rng, 30):
            states.append(-1 if stepper.has_ended or stepper.mask is None else state.item())
            masks.append(spaces.actions.unmasked(1)[0] if states[-1] < 0 else stepper.mask)
        stepper.reset()
    env.np_random = own_rng
    return np.array(states, int), np.array(masks, bool).reshape(-1, sum(spaces.actions.sizes))


def _walk(stepper: Stepper, rng: np.random.Generator, steps: int) -> Iterator[tuple[Array, bool]]:
    """Take random actions, or the next legal ones, until the episode ends."""
    spaces, actions = stepper.spaces, stepper.spaces.actions
    for wanted in rng.integers(actions.layout[-1], size=(steps, 1, *actions.layout[:-1], 1)):
        scores = -((np.arange(actions.layout[-1]) - wanted) % actions.layout[-1])
        columns = actions.best(scores, None if stepper.mask is None else stepper.mask[None])
        observation, _, terminated, _, _ = stepper.step(actions.for_env(actions.raw(columns))[0])
        yield spaces.inputs(observed([observation], spaces)).ravel(), terminated
        if stepper.has_ended:
            return

"""The options of the built-in parts. None stands for the default that suits the problem."""

import inspect
from collections.abc import Iterable
from dataclasses import dataclass, fields, is_dataclass
from typing import Any

from torchgail.defaults import OPTIONS, describe

AUTO: Any = None


def option_keys(section: str, part: Any) -> dict[str, str]:
    """Map a part's options to their keys in the table of defaults. A user's own have none."""
    lineage = (part if isinstance(part, type) else type(part)).__mro__
    ours = (
        kind for kind in lineage if kind.__module__.startswith("torchgail.") and is_dataclass(kind)
    )
    keys = {field.name: f"{section}.{field.name}" for kind in ours for field in fields(kind)}
    return {name: key for name, key in keys.items() if key in OPTIONS}


def with_defaults(docstring: str | None, keys: Iterable[str]) -> str:
    return f"{inspect.cleandoc(docstring or '')}\n\nDefaults:\n{describe(keys)}"


def list_defaults(section: str, *kinds: type) -> None:
    """Append each dataclass's defaults to its docstring, where `help` finds them."""
    for kind in kinds:
        kind.__doc__ = with_defaults(kind.__doc__, option_keys(section, kind).values())


@dataclass(frozen=True, kw_only=True)
class RewardAscent:
    """The reward step, α ← Proj_Λ(α + β ∇_α F).

    Attributes:
        steps: K, the reward steps in each iteration.
        step_size: β at the first iteration.
        half_life: Iteration t uses β/(1 + t/half_life).
        optimizer: `adam`, the paper's `plain` ascent, or your `make(weights, lr=β)`, such as
            `torch.optim.RMSprop`.
        objective: The paper's `value` difference, the `logistic` discriminator, or your function
            from a `RewardPoint` to the number to maximise.
        region: The shape of Λ, which is centred on α₀.
        radius: The radius of the ball, or half the side of the box.
        redraw: Start each iteration from a random point of Λ, as line 3 does.
        calibrate_endings: Make the absorbing state's reward depend on where the episode ended, and
            on how often each side ends.
    """

    steps: int = AUTO
    step_size: float = AUTO
    half_life: float = AUTO
    optimizer: Any = AUTO
    objective: Any = AUTO
    region: str = AUTO
    radius: float = AUTO
    redraw: bool = AUTO
    calibrate_endings: bool = AUTO


@dataclass(frozen=True, kw_only=True)
class Sampling:
    """How much is sampled, and from where.

    Attributes:
        steps: b, the steps of the chain for each policy step.
        reward_batch: B, the expert's and the learner's steps for each reward step.
        gradients: `exact` puts a model's true occupancies in place of sampled ones.
        chains: The environments stepped side by side.
        workers: The processes that share those out. The weights do not depend on it.
        batched: Use the compiled CartPole, Acrobot and MountainCar for their unmodified ids.
        memory: The replay holds this many of the latest iterations.
        restarts: Restart with probability 1 − γ a step, and weigh the expert's step t by γᵗ, as
            a finite space always does. Otherwise episodes run out, and all steps weigh the same.
        exploration: The chance of a random action at first. It halves in 50,000 steps.
        random_steps: Random play before training, which sets the scale of the inputs.
    """

    steps: int = AUTO
    reward_batch: int = AUTO
    gradients: str = AUTO
    chains: int = AUTO
    workers: int = AUTO
    batched: bool = AUTO
    memory: int = AUTO
    restarts: bool = AUTO
    exploration: float = AUTO
    random_steps: int = AUTO


@dataclass(frozen=True)
class ExactQ:
    """Q from the Bellman equation of a transition model."""


@dataclass(frozen=True, kw_only=True)
class EstQ:
    """Q from Algorithm 2 on a transition model.

    Attributes:
        rollouts: The fewest for a pair. A state visited more often gets one for each visit.
    """

    rollouts: int = AUTO


@dataclass(frozen=True, kw_only=True)
class Critic:
    """Q from experience: counted on a finite space, and otherwise a network with these options.

    Attributes:
        horizon: Q is discounted by min(γ, 1 − 1/horizon), which trades bias for variance.
        trace: The λ of the λ-returns.
        replayed: How many segments of 16 steps from the replay join an iteration's new steps.
        endings: How many more that lead to a termination, with weights that undo the bias.
        demonstrated: How many of the expert's join them.
        fit_steps: The Adam steps on those in each iteration.
        fit_rate: Their first learning rate.
        half_life: Iteration t uses fit_rate/(1 + t/half_life).
        batch: The steps in each Adam step.
        huber: The error past which the loss grows only linearly.
    """

    horizon: float = AUTO
    trace: float = AUTO
    replayed: int = AUTO
    endings: int = AUTO
    demonstrated: int = AUTO
    fit_steps: int = AUTO
    fit_rate: float = AUTO
    half_life: float = AUTO
    batch: int = AUTO
    huber: float = AUTO


@dataclass(frozen=True, kw_only=True)
class Cloning:
    """How a network is cloned, for `BCTrainer`, the warm start and the prior. A table counts.

    Attributes:
        rate: Adam's first learning rate, which falls to a twentieth over the epochs.
        batch: The steps in each Adam step.
        epochs: The passes over the demonstrations.
        held_out: The share of the steps, from the end, that is kept out of training. Cloning then
            stops when their likelihood no longer rises, and keeps the best weights.
    """

    rate: float = AUTO
    batch: int = AUTO
    epochs: int = AUTO
    held_out: float = AUTO


list_defaults("ascent", RewardAscent)
list_defaults("sampling", Sampling)
list_defaults("q", EstQ, Critic)
list_defaults("cloning", Cloning)

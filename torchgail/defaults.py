"""Every training option with its check and its defaults. No default is written anywhere else."""

import math
import textwrap
from collections.abc import Callable, Collection, Iterable
from typing import Any, NamedTuple

from torchgail.errors import InputError
from torchgail.options import (
    BATCH,
    BELOW_ONE,
    CHANNELS,
    COUNT,
    FLAG,
    FRACTION,
    HORIZON,
    LAYERS,
    LIMIT,
    NON_NEGATIVE,
    POSITIVE,
    SEGMENTS,
    STEP_SIZE,
    THEOREM,
    WHOLE,
    Check,
    at_most,
    one_of,
    or_own,
)

# What a default may depend on. An earlier option's value, as `key=value`, is a trait too.
TRAITS = {
    "finite": "a finite observation space",
    "continuous": "a continuous observation space",
    "images": "observations with images",
    "model": "a transition model",
    "large_model": "a model of thousands of states",
    "no_model": "training without a transition model",
    "batches": "a transition model or a continuous observation space",
    "instance": "an environment passed as an instance",
    "vector": "a VectorEnv",
    "table": "a table policy",
    "network": "a network policy",
    "ready_policy": "a policy passed ready-made",
    "table_reward": "a reward with weights for each state",
    "linear_reward": "a reward that is linear in its weights",
    "true_reward": "the environment's own reward",
    "encoder": "an encoder of your own",
    "gail": "any algo but bc",
    "cloned": "algo=bc, a warm start or a prior",
    "demos": "recorded episodes",
    "unseen_masks": "demonstrations that lack the environment's masks",
    "paper": "preset=paper or preset=theorem",
    "theorem": "preset=theorem",
}


class Sizes(NamedTuple):
    """The numbers that a default may depend on."""

    demonstrated: float  # Steps, or the states of an expert that is known at all of them.
    step_bytes: int  # What one step takes in the replay.
    copies: int  # In a VectorEnv.
    settled: dict[str, Any]  # The options above this one.


class Formula(NamedTuple):
    text: str
    value: Callable[[Sizes], Any]


class Option:
    """One row of the table.

    Args:
        cases: Other defaults, by the traits that must all hold. The first match wins.
        only: The traits without which the option has no effect, and is refused.
    """

    def __init__(
        self, check: Check, usual: Any, cases: dict[str, Any] | None = None, only: str = ""
    ) -> None:
        self.check, self.usual, self.cases, self.only = check, usual, cases or {}, only.split()

    def default(self, traits: Collection[str]) -> Any:
        matches = (v for case, v in self.cases.items() if all(x in traits for x in case.split()))
        return next(matches, self.usual)

    def __str__(self) -> str:
        cases = "".join(f"; {case}: {_shown(value)}" for case, value in self.cases.items())
        return _shown(self.usual) + cases + (f" (only: {' '.join(self.only)})" if self.only else "")


def _full_replay(mebibytes: int) -> Formula:
    def iterations(sizes: Sizes) -> int:
        each: int = sizes.settled["sampling.steps"] * sizes.step_bytes
        return max(1, min(1000, mebibytes * 2**20 // each))

    return Formula(f"1000, or what fits in {mebibytes} MiB", iterations)


def _growing_prior(most: int) -> Formula:
    return Formula(
        f"{most} n^2/(n^2 + 1500^2) for n demonstrated steps",
        lambda x: round(most * x.demonstrated**2 / (x.demonstrated**2 + 1500**2), 6),
    )


FULL_CLONING = Formula(
    "enough for 1,000 batches, and at least 5",
    lambda x: max(5, math.ceil(1000 / math.ceil(x.demonstrated / x.settled["cloning.batch"]))),
)
# A start that has memorised a few steps is so sure of itself that the policy step barely moves it.
BRIEF_CLONING = Formula("the same, but at most 150", lambda x: min(150, FULL_CLONING.value(x)))
COPIES = Formula("its num_envs", lambda x: x.copies)
HALF_NEWTON = Formula("1/(2 mu)", lambda x: 0.5 / x.settled.get("regularizer.mu", 1.0))
PPG, FWPG, NPG = "algo=ppg", "algo=fwpg", "algo=npg"

OPTIONS: dict[str, Option] = {
    "seed": Option(WHOLE, 0),
    "preset": Option(one_of("practical", "paper", "theorem"), "practical"),
    "device": Option(Check("the name of a device", lambda _: True), "cpu"),
    "iterations": Option(
        COUNT,
        770,
        {
            "paper finite": 400,
            f"{PPG} table": 400,
            f"{FWPG} table": 400,
            "true_reward finite": 400,
            "table": 100,
            "finite": 190,
            "images": 3850,
        },
    ),
    "warm_start": Option(
        FLAG, False, {"paper": False, "ready_policy": False, "continuous demos": True}
    ),
    "prior": Option(
        NON_NEGATIVE,
        0.0,
        {
            "paper": 0.0,
            "unseen_masks": 0.0,
            "images demos": _growing_prior(1),
            "continuous demos": _growing_prior(5),
        },
    ),
    "images": Option(FLAG, False, {"images": True}),
    # The kinds of the parts.
    "policy": Option(
        one_of("direct", "softmax", "mlp", "cnn"),
        "mlp",
        {"encoder": "mlp", "images": "cnn", f"finite {NPG}": "softmax", "finite": "direct"},
    ),
    "reward": Option(
        one_of("mlp", "cnn", "linear", "table", "smooth"),
        "mlp",
        {
            "theorem": "mlp",
            "paper finite": "table",
            "paper": "linear",
            "encoder": "mlp",
            "images": "cnn",
        },
    ),
    "regularizer": Option(
        one_of("combined", "l2", "visit", "concave"), "combined", {"paper": "concave"}
    ),
    "q": Option(
        one_of("exact", "estq", "critic"), "critic", {"model paper": "estq", "model": "exact"}
    ),
    "policy.hidden": Option(LAYERS, (64, 64), {"policy=cnn": (128,)}),
    "policy.channels": Option(CHANNELS, 16),
    "reward.hidden": Option(LAYERS, (64, 64), {"table_reward": (4,), "reward=cnn": (128,)}),
    "reward.channels": Option(CHANNELS, 16),
    "reward.features": Option(BATCH, 64),
    "reward.width": Option(BATCH, 256),
    # The policy step.
    "algo.step_size": Option(
        STEP_SIZE,
        0.5,
        {
            "theorem": THEOREM,
            f"paper table {PPG}": 0.004,
            f"paper table {FWPG}": 0.02,
            f"paper table {NPG}": 0.15,
            "paper table": 0.1,
            f"table {PPG}": 1.0,
            f"table {FWPG}": 0.3,
            "table": 2.0,
            f"finite {PPG}": 0.5,
            FWPG: 0.3,
            PPG: 0.1,
            "finite": 3.0,
        },
    ),
    "algo.half_life": Option(
        LIMIT,
        200.0,
        {
            "paper": math.inf,
            f"table {FWPG}": 16.0,
            "table": 20.0,
            "finite": 100.0,
            "images": 1000.0,
        },
    ),
    "algo.weight_averaging": Option(
        BELOW_ONE,
        0.98,
        {"paper": 0.0, f"table {PPG}": 0.98, f"table {FWPG}": 0.98, "finite": 0.0, "images": 0.995},
    ),
    "algo.fit_steps": Option(COUNT, 4, {"finite": 8, "images": 2}, only="network"),
    "algo.fit_rate": Option(POSITIVE, 2e-3, {"finite": 1e-2, "images": 1e-3}, only="network"),
    "algo.batch": Option(BATCH, 256, only="network"),
    "algo.averaging": Option(BELOW_ONE, 0.0, {"paper": 0.0, "q=estq": 0.9}, only="table"),
    "algo.entropy": Option(NON_NEGATIVE, 0.0),
    "algo.solver": Option(one_of("cg", "sa"), "cg", {"paper": "sa"}),
    "algo.solver_steps": Option(
        BATCH, 10, {"theorem": 32, "paper table": 64, "paper": 32, "table": 3}
    ),
    "algo.solver_step_size": Option(
        STEP_SIZE, 1.0, {"theorem": THEOREM, "paper table": 2.0}, only="algo.solver=sa"
    ),
    "algo.damping": Option(POSITIVE, 1e-3, {"theorem": 1e-2, "paper": 1e-3, "table": 1e-7}),
    "algo.max_kl": Option(LIMIT, 0.05, {"paper": math.inf, "table": math.inf}),
    # The reward step.
    "ascent.objective": Option(or_own(one_of("value", "logistic")), "value"),
    "ascent.optimizer": Option(or_own(one_of("adam", "plain")), "adam", {"paper": "plain"}),
    "ascent.steps": Option(
        COUNT, 4, {"theorem": 50, "paper": 8, "table_reward": 2, "finite": 10, "images": 1}
    ),
    "ascent.step_size": Option(
        STEP_SIZE,
        4e-4,
        {
            "theorem": THEOREM,
            "paper linear_reward": HALF_NEWTON,
            "paper": THEOREM,
            "table_reward": 0.1,
            "finite": 6e-3,
        },
    ),
    "ascent.half_life": Option(
        LIMIT, 200.0, {"paper": math.inf, "table_reward": 50.0, "finite": 100.0, "images": 1000.0}
    ),
    "ascent.region": Option(one_of("ball", "box"), "box", {"theorem": "ball"}),
    "ascent.radius": Option(POSITIVE, 10.0, {"paper": 1.0}),
    "ascent.redraw": Option(FLAG, False, {"paper": True}),
    "ascent.calibrate_endings": Option(FLAG, True, {"paper": False}, only="demos"),
    "regularizer.mu": Option(
        POSITIVE,
        1e-3,
        {
            "theorem": 1.0,
            "paper finite": 0.03,
            "paper": 1.0,
            "regularizer=concave": 1.0,
            "table_reward": 1e-9,
            "finite": 1e-5,
        },
    ),
    "regularizer.kappa": Option(
        NON_NEGATIVE, 1.0, {"ascent.objective=logistic": 0.0, "table_reward": 2.0, "images": 4.0}
    ),
    "regularizer.weighting": Option(
        one_of("expert", "both"), "both", {"model": "expert", "table_reward": "expert"}
    ),
    "regularizer.epsilon": Option(
        POSITIVE, 0.1, {"table_reward": 1e-6}, only="regularizer.weighting=expert"
    ),
    "regularizer.noise": Option(NON_NEGATIVE, 0.2, {"images": 0.0}, only="continuous"),
    "regularizer.smoothness": Option(NON_NEGATIVE, 1.0, {"images": 0.0}, only="continuous"),
    # Experience, and Q.
    "sampling.steps": Option(
        at_most(2**24),
        256,
        {
            "large_model": 2**18,
            f"model preset=paper {NPG}": 2**16,
            "model": 4096,
            "finite": 512,
            "images": 512,
        },
    ),
    "sampling.reward_batch": Option(
        at_most(2**24),
        128,
        {"large_model": 2**18, "model preset=paper": 16384, "model": 4096, "images": 64},
        only="batches",
    ),
    "sampling.gradients": Option(one_of("sampled", "exact"), "sampled"),
    "sampling.chains": Option(
        at_most(2**14),
        16,
        {"vector": COPIES, "instance": 1, "finite": 8, "images": 32},
        only="no_model",
    ),
    "sampling.workers": Option(at_most(2**10), 1, only="no_model"),
    "sampling.batched": Option(FLAG, True, {"true_reward": False}, only="no_model"),
    "sampling.memory": Option(
        COUNT,
        _full_replay(256),
        {"paper": 1, "finite": 2, "images": _full_replay(512)},
        only="no_model",
    ),
    "sampling.restarts": Option(FLAG, False, {"paper": True}, only="continuous"),
    "sampling.exploration": Option(FRACTION, 0.2, {"paper": 0.0}, only="continuous"),
    "sampling.random_steps": Option(at_most(2**24), 2048, only="continuous"),
    "q.rollouts": Option(BATCH, 16, {"theorem": 1, "paper": 32}),
    "q.horizon": Option(HORIZON, 100.0, {"paper": math.inf, "images": 30.0}, only="continuous"),
    "q.trace": Option(FRACTION, 0.9, only="continuous"),
    "q.replayed": Option(SEGMENTS, 96, {"paper": 0, "images": 0}, only="continuous"),
    "q.endings": Option(SEGMENTS, 0, {"paper": 0, "images": 16}, only="continuous"),
    "q.demonstrated": Option(SEGMENTS, 8, {"paper": 0, "true_reward": 0}, only="continuous"),
    "q.fit_steps": Option(COUNT, 12, {"images": 6}, only="continuous"),
    "q.fit_rate": Option(POSITIVE, 3e-3, {"images": 1e-3}, only="continuous"),
    "q.half_life": Option(LIMIT, 200.0, {"images": 1000.0}, only="continuous"),
    "q.batch": Option(BATCH, 256, {"images": 128}, only="continuous"),
    "q.huber": Option(POSITIVE, 1.0, {"images": 20.0}, only="continuous"),
    # Cloning: the baseline, the warm start and the prior.
    "cloning.rate": Option(POSITIVE, 1e-2, {"images": 6e-3}, only="cloned network"),
    "cloning.batch": Option(BATCH, 128, only="cloned network"),
    "cloning.epochs": Option(
        COUNT,
        FULL_CLONING,
        {"images": FULL_CLONING, "continuous gail": BRIEF_CLONING},
        only="cloned network",
    ),
    "cloning.held_out": Option(BELOW_ONE, 0.0, only="cloned network"),
}


def usual(key: str) -> Any:
    """Return the default where no trait applies."""
    return OPTIONS[key].usual


def for_images(key: str) -> Any:
    """Return the default of a convolutional policy or reward."""
    return OPTIONS[key].default(["policy=cnn", "reward=cnn"])


def settle(key: str, given: Any, traits: Collection[str], sizes: Sizes | None = None) -> Any:
    """Return the given value, checked, or the default; None where the option has no effect."""
    option = OPTIONS[key]
    if missing := [TRAITS.get(trait, trait) for trait in option.only if trait not in traits]:
        if given is not None:
            raise InputError(f"{key} applies only to {missing[0]}. Leave it unset.")
        return None
    value = option.default(traits) if given is None else given
    if isinstance(value, Formula):
        assert sizes is not None
        value = value.value(sizes)
    option.check(key, value)
    return value


def describe(keys: Iterable[str]) -> str:
    """List these options with their defaults, for `--help` and docstrings."""
    lines = (f"{key:<26}{OPTIONS[key]}" for key in keys)
    return "\n".join(textwrap.fill(line, 96, subsequent_indent=" " * 26) for line in lines)


def _shown(value: Any) -> str:
    if isinstance(value, Formula):
        return value.text
    return str(list(value) if isinstance(value, tuple) else value).lower()

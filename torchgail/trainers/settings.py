"""Every setting of a run, resolved by one pure function from the table of defaults."""

import copy
import difflib
import inspect
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any, NamedTuple, Self

from torch import nn

from torchgail.defaults import OPTIONS, Sizes, settle
from torchgail.demos.demonstrations import Demonstrations
from torchgail.errors import InputError
from torchgail.images import has_images, stored_bytes
from torchgail.models.policies import POLICIES, NetworkPolicy, TablePolicy
from torchgail.models.regularizers import REGULARIZERS, Regularizer
from torchgail.models.rewards import REWARDS, LinearReward, Reward, TrueReward
from torchgail.options import DISCOUNT, FLAG, Check, instance_of
from torchgail.sections import (
    AUTO,
    Cloning,
    Critic,
    EstQ,
    ExactQ,
    RewardAscent,
    Sampling,
    option_keys,
)
from torchgail.spaces import Array, Spaces
from torchgail.updates.cloning import cloning_rounds
from torchgail.updates.natural import NPG
from torchgail.updates.policy_step import PolicyStep
from torchgail.updates.simplex import FWPG, PPG

QOptions = ExactQ | EstQ | Critic
# A built-in's name, options for the default one, a module, or a function or class that makes one.
ModuleSource = str | Mapping[str, Any] | nn.Module | Callable[..., nn.Module]

KINDS: dict[str, Mapping[str, type]] = {
    "policy": POLICIES,
    "reward": REWARDS,
    "regularizer": REGULARIZERS,
    "q": {"exact": ExactQ, "estq": EstQ, "critic": Critic},
}
Q_OPTIONS = Check(
    "an ExactQ, an EstQ or a Critic, and no subclass", lambda x: type(x) in KINDS["q"].values()
)
GAMMA_RANGE = (0.9, 0.9995)
LARGE_MODEL_STATES = 2_000
MAX_REPLAY_BYTES = 4 * 2**30
FRAME_INDEX_BYTES = 256  # About what it takes to find a step's frames again.


class Task(NamedTuple):
    """What the settings depend on.

    Attributes:
        expert: Demonstrations, probabilities at every state, or None under the true reward.
        episode_length: The expert's mean.
        copies: How many a `VectorEnv` has; 0 for any other environment.
    """

    spaces: Spaces
    expert: Demonstrations | Array | None
    episode_length: float
    uses_model: bool = False
    is_instance: bool = False
    copies: int = 0
    has_unseen_masks: bool = False


@dataclass(frozen=True, kw_only=True)
class Settings:
    """A trainer's arguments. Once resolved, None means that an option has no effect.

    `policy` and `reward` are then each a module, or the function that makes a built-in one.
    Cloning alone has no `algo`, and none of the parts that follow it.
    """

    seed: int = AUTO
    preset: str = AUTO
    device: Any = AUTO
    gamma: float = AUTO
    iterations: int = AUTO
    warm_start: bool = AUTO
    prior: float = AUTO
    images: bool = AUTO
    encoder: Any = None
    policy: Any = None
    cloning: Cloning = AUTO
    algo: PolicyStep = AUTO
    reward: Any = None
    ascent: RewardAscent = AUTO
    regularizer: Regularizer = AUTO
    q: QOptions = AUTO
    sampling: Sampling = AUTO

    @classmethod
    def among(cls, arguments: Mapping[str, Any], **more: Any) -> Self:
        """Pick the settings out of a trainer's arguments."""
        return cls(
            **{x.name: arguments[x.name] for x in fields(cls) if x.name in arguments}, **more
        )

    def options(self, section: str) -> dict[str, Any]:
        """Return a part's options that have an effect and are plain data."""
        part = getattr(self, section)
        values = {field.name: getattr(part, field.name) for field in fields(part) if field.init}
        values = {
            k: v.item() if hasattr(v, "item") and not v.shape else v for k, v in values.items()
        }
        return {k: v for k, v in values.items() if isinstance(v, str | int | float)}


def resolve(task: Task, asked: Settings, *, ready_policy: bool = False) -> Settings:
    """Give everything that was not asked for its default, and check all of it."""
    traits = _traits(task, asked) | ({"ready_policy"} if ready_policy else set())
    spaces, expert = task.spaces, task.expert
    steps = len(expert) if expert is not None else 0
    step_bytes = 2 * spaces.input_bytes + 18
    if "images" in traits:
        step_bytes = stored_bytes(spaces) + FRAME_INDEX_BYTES
    sizes = Sizes(steps, step_bytes, task.copies, {})

    def value(key: str, given: Any) -> Any:
        found = sizes.settled[key] = settle(key, given, traits, sizes)
        traits.add(f"{key}={found}")
        return found

    def filled(section: str, part: Any, kind: type) -> Any:
        instance_of(kind)(section, part)
        keys = option_keys(section, part)
        names = sorted(keys, key=lambda name: list(OPTIONS).index(keys[name]))
        whole = copy.copy(part)  # A user's class may have any constructor.
        vars(whole).update({name: value(keys[name], getattr(part, name)) for name in names})
        return whole

    def chosen(section: str, given: Any) -> Any:
        """Turn a name, or options for the default kind, into a function that makes it."""
        if not isinstance(given, str | Mapping | None):
            return given
        kind = KINDS[section][value(section, given if isinstance(given, str) else None)]
        return with_options(section, kind, given if isinstance(given, Mapping) else {})

    settled: dict[str, Any] = {key: value(key, getattr(asked, key)) for key in ("seed", "preset")}
    settled["images"] = value("images", asked.images)
    if asked.images and "images" not in traits:
        raise InputError(f"images is true, but {spaces.outline} hold none. Leave it unset.")
    if asked.gamma is not None:
        DISCOUNT("gamma", asked.gamma)
    matched = min(max(1 - 1 / task.episode_length, GAMMA_RANGE[0]), GAMMA_RANGE[1])
    settled["gamma"] = float(asked.gamma or round(matched, 4))
    settled["policy"] = policy = chosen("policy", asked.policy)
    traits.add("table" if issubclass(_class_of(policy), TablePolicy) else "network")
    if asked.algo is not None:
        settled |= {key: value(key, getattr(asked, key)) for key in ("warm_start", "prior")}
    if asked.algo is None or settled["warm_start"] or settled["prior"]:
        traits.add("cloned")
    settled["cloning"] = cloning = filled("cloning", asked.cloning or Cloning(), Cloning)
    if asked.algo is None:
        rounds = cloning_rounds(cloning, steps) if asked.iterations is None else asked.iterations
        return replace(asked, **settled, iterations=value("iterations", rounds))

    settled["reward"] = reward = chosen("reward", asked.reward)
    if _is_tabular(reward, spaces, asked.encoder):
        traits.add("table_reward")
    if getattr(_class_of(reward), "is_linear", False):
        traits.add("linear_reward")
    settled["iterations"] = value("iterations", asked.iterations)
    regularizer, q = (chosen(name, getattr(asked, name)) for name in ("regularizer", "q"))
    regularizer, q = (x() if isinstance(x, partial) else x for x in (regularizer, q))
    traits.update(
        f"{k}={type(v).__name__.lower()}" for k, v in [("regularizer", regularizer), ("q", q)]
    )
    settled["algo"] = filled("algo", asked.algo, PolicyStep)
    ascent = asked.ascent or RewardAscent()
    value("ascent.objective", getattr(ascent, "objective", None))  # ψ depends on it, and β on ψ.
    settled["regularizer"] = filled("regularizer", regularizer, Regularizer)
    settled["ascent"] = filled("ascent", ascent, RewardAscent)
    Q_OPTIONS("q", q)
    settled["q"] = filled("q", q, object)
    settled["sampling"] = sampling = filled("sampling", asked.sampling or Sampling(), Sampling)
    _check_sampling(sampling, task, step_bytes)
    return replace(asked, **settled)


def with_options(section: str, make: Any, options: Mapping[str, Any]) -> partial[Any]:
    """Return `make` with these options, or name the one that it lacks or needs."""
    if not callable(make):
        raise InputError(f"{section}._target_ is {make!r}. Name a class or a function.")
    title, parameters = getattr(make, "__name__", section), inspect.signature(make).parameters
    named = {
        key: parameter
        for key, parameter in parameters.items()
        if key not in ("spaces", "encoder", "network")  # These come from the trainer.
        and parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
    }
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    for key in options:
        if key not in named and not takes_any:
            close = difflib.get_close_matches(key, named, n=1, cutoff=0.7)
            hint = f"Did you mean {section}.{close[0]}?" if close else ""
            hint = hint or f"Remove it, or choose another {section}."
            raise InputError(f"{title} has no option {section}.{key}. {hint}")
    for key, parameter in named.items():
        if parameter.default is parameter.empty and key not in options:
            raise InputError(f"{title} needs the option {key}. Add {section}.{key}=VALUE.")
    return partial(make, **options)


def wants_images(asked: Settings) -> bool:
    """Asking for `policy=mlp`, with no encoder, is asking for plain numbers."""
    if asked.images is not None:
        FLAG("images", asked.images)
        return asked.images
    kind = asked.policy.func if isinstance(asked.policy, partial) else asked.policy
    return asked.encoder is not None or kind not in ("mlp", NetworkPolicy)


def is_built_in(source: ModuleSource | None) -> bool:
    """Tell whether a module is one of ours that is yet to be made."""
    kind = source.func if isinstance(source, partial) else source
    return isinstance(source, str | Mapping | None) or kind in (
        *POLICIES.values(),
        *REWARDS.values(),
    )


def _traits(task: Task, asked: Settings) -> set[str]:
    states = task.spaces.num_states
    traits = {
        "finite" if states else "continuous": True,
        "model" if task.uses_model else "no_model": True,
        "large_model": task.uses_model and states > LARGE_MODEL_STATES,
        "images": has_images(task.spaces),
        "batches": task.uses_model or not states,
        "instance": task.is_instance,
        "vector": task.copies > 0,
        "unseen_masks": task.has_unseen_masks,
        "gail": asked.algo is not None,
        "encoder": asked.encoder is not None,
        "demos": isinstance(task.expert, Demonstrations),
        "true_reward": isinstance(asked.reward, TrueReward),
        "paper": asked.preset in ("paper", "theorem"),
        "theorem": asked.preset == "theorem",
    } | {f"algo={x.__name__.lower()}": isinstance(asked.algo, x) for x in (PPG, FWPG, NPG)}
    return {name for name, applies in traits.items() if applies}


def _class_of(source: Any) -> type:
    kind = source.func if isinstance(source, partial) else source
    return kind if isinstance(kind, type) else type(kind)


def _is_tabular(reward: Any, spaces: Spaces, encoder: Any) -> bool:
    """Tell whether each state has weights of its own."""
    if isinstance(reward, nn.Module):
        return isinstance(reward, Reward) and reward.is_tabular
    kind: Any = _class_of(reward)
    return kind.is_tabular or (
        bool(spaces.num_states) and encoder is None and kind is not LinearReward
    )


def _check_sampling(sampling: Sampling, task: Task, step_bytes: int) -> None:
    if sampling.gradients == "exact" and not task.uses_model:
        raise InputError(
            "sampling.gradients=exact needs a transition model. Choose an environment that has "
            "one, with q=exact or q=estq."
        )
    if task.copies and sampling.chains != task.copies:
        raise InputError(
            f"sampling.chains is {sampling.chains}, but the VectorEnv has {task.copies} copies. "
            "Leave it unset."
        )
    if task.is_instance and not task.copies and (sampling.workers or 1) > 1:
        raise InputError(
            "sampling.workers needs a copy of the environment in each process. Pass an id or a "
            "function that makes one, not an instance."
        )
    held = math.prod(map(int, (sampling.memory or 0, sampling.steps)))
    if (size := max(held, sampling.random_steps or 0) * step_bytes) > MAX_REPLAY_BYTES:
        raise InputError(
            f"The replay would take {size / 2**30:,.0f} GiB, past the limit of "
            f"{MAX_REPLAY_BYTES // 2**30} GiB. Lower sampling.memory, sampling.steps or "
            "sampling.random_steps."
        )

"""The paper's four algorithms, which differ only in their policy step.

Each signature is written out, since an editor shows only what it can read without running code.
"""

import inspect
from collections.abc import Mapping
from typing import Any

import torch

from torchgail.defaults import usual
from torchgail.environments import EnvSource
from torchgail.models.regularizers import Regularizer
from torchgail.sections import Cloning, RewardAscent, Sampling, option_keys, with_defaults
from torchgail.trainers.loop import SHARED_KEYS, Trainer
from torchgail.trainers.settings import ModuleSource, QOptions
from torchgail.updates.natural import NPG
from torchgail.updates.policy_step import PolicyStep
from torchgail.updates.simplex import FWPG, PPG, TRPO, GradientStep


def _arguments(kind: type[PolicyStep], given: Mapping[str, Any]) -> dict[str, Any]:
    """Turn a variant's arguments into `Trainer`'s."""
    step = kind(**{name: given[name] for name in option_keys("algo", kind)})
    return {name: given.get(name, step) for name in inspect.signature(Trainer).parameters}


class GradientTrainer(Trainer):
    """What `PPGTrainer` and `FWPGTrainer` share."""

    step_class: type[GradientStep]

    def __init__(
        self,
        env: EnvSource,
        expert: Any,
        *,
        step_size: float | None = None,
        half_life: float | None = None,
        weight_averaging: float | None = None,
        fit_steps: int | None = None,
        fit_rate: float | None = None,
        batch: int | None = None,
        averaging: float | None = None,
        seed: int = usual("seed"),
        gamma: float | None = None,
        iterations: int | None = None,
        policy: ModuleSource | None = None,
        reward: ModuleSource | None = None,
        encoder: ModuleSource | None = None,
        images: bool | None = None,
        regularizer: str | Mapping[str, Any] | Regularizer | None = None,
        ascent: RewardAscent | None = None,
        q: str | Mapping[str, Any] | QOptions | None = None,
        sampling: Sampling | None = None,
        cloning: Cloning | None = None,
        warm_start: bool | None = None,
        prior: float | None = None,
        preset: str = usual("preset"),
        device: str | torch.device = usual("device"),
    ) -> None:
        super().__init__(**_arguments(self.step_class, locals()))


class PPGTrainer(GradientTrainer):
    """GAIL with projected policy gradient steps. The arguments are `PPG`'s and `Trainer`'s."""

    step_class = PPG


class FWPGTrainer(GradientTrainer):
    """GAIL with Frank-Wolfe policy gradient steps. The arguments are `FWPG`'s and `Trainer`'s."""

    step_class = FWPG


class TRPOTrainer(Trainer):
    """GAIL with mirror steps. The arguments are `TRPO`'s and `Trainer`'s."""

    def __init__(
        self,
        env: EnvSource,
        expert: Any,
        *,
        step_size: float | None = None,
        half_life: float | None = None,
        weight_averaging: float | None = None,
        fit_steps: int | None = None,
        fit_rate: float | None = None,
        batch: int | None = None,
        entropy: float | None = None,
        seed: int = usual("seed"),
        gamma: float | None = None,
        iterations: int | None = None,
        policy: ModuleSource | None = None,
        reward: ModuleSource | None = None,
        encoder: ModuleSource | None = None,
        images: bool | None = None,
        regularizer: str | Mapping[str, Any] | Regularizer | None = None,
        ascent: RewardAscent | None = None,
        q: str | Mapping[str, Any] | QOptions | None = None,
        sampling: Sampling | None = None,
        cloning: Cloning | None = None,
        warm_start: bool | None = None,
        prior: float | None = None,
        preset: str = usual("preset"),
        device: str | torch.device = usual("device"),
    ) -> None:
        super().__init__(**_arguments(TRPO, locals()))


class NPGTrainer(Trainer):
    """GAIL with natural policy gradient steps. The arguments are `NPG`'s and `Trainer`'s."""

    def __init__(
        self,
        env: EnvSource,
        expert: Any,
        *,
        step_size: float | None = None,
        half_life: float | None = None,
        weight_averaging: float | None = None,
        solver: str | None = None,
        solver_steps: int | None = None,
        solver_step_size: float | None = None,
        damping: float | None = None,
        max_kl: float | None = None,
        seed: int = usual("seed"),
        gamma: float | None = None,
        iterations: int | None = None,
        policy: ModuleSource | None = None,
        reward: ModuleSource | None = None,
        encoder: ModuleSource | None = None,
        images: bool | None = None,
        regularizer: str | Mapping[str, Any] | Regularizer | None = None,
        ascent: RewardAscent | None = None,
        q: str | Mapping[str, Any] | QOptions | None = None,
        sampling: Sampling | None = None,
        cloning: Cloning | None = None,
        warm_start: bool | None = None,
        prior: float | None = None,
        preset: str = usual("preset"),
        device: str | torch.device = usual("device"),
    ) -> None:
        super().__init__(**_arguments(NPG, locals()))


def _explain(trainer: type[Trainer], step: type[PolicyStep]) -> None:
    """Gather the meaning and the default of every argument, for `help` to show."""
    own = (
        inspect.cleandoc(kind.__doc__ or "").partition("Attributes:")[2]
        for kind in step.__mro__[::-1]
    )
    shared = str(Trainer.__doc__).partition("Args:")[2]
    arguments = "".join(text.partition("\n\n")[0] for text in (shared, *own))
    keys = [*SHARED_KEYS, *option_keys("algo", step).values()]
    trainer.__doc__ = with_defaults(
        f"{trainer.__doc__}\n\nArgs:{arguments}\n\nNone stands for the default.", keys
    )


_explain(PPGTrainer, PPG)
_explain(FWPGTrainer, FWPG)
_explain(TRPOTrainer, TRPO)
_explain(NPGTrainer, NPG)

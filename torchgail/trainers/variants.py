"""The paper's four algorithms, which differ only in their policy step."""

from dataclasses import fields
from typing import Any, ClassVar

from torchgail.environments import EnvSource
from torchgail.trainers.loop import Trainer
from torchgail.updates.natural import NPG
from torchgail.updates.policy_step import PolicyStep
from torchgail.updates.simplex import FWPG, PPG, TRPO


class NamedTrainer(Trainer):
    """A `Trainer` that also takes its policy step's options, such as `step_size`."""

    step_class: ClassVar[type[PolicyStep]]

    def __init__(self, env: EnvSource, expert: Any, **options: Any) -> None:
        names = [field.name for field in fields(self.step_class) if field.name in options]
        step = self.step_class(**{name: options.pop(name) for name in names})
        super().__init__(env, expert, step, **options)


class PPGTrainer(NamedTrainer):
    """GAIL with projected policy gradient steps."""

    step_class = PPG


class FWPGTrainer(NamedTrainer):
    """GAIL with Frank-Wolfe policy gradient steps."""

    step_class = FWPG


class TRPOTrainer(NamedTrainer):
    """GAIL with mirror steps, regularised if `entropy` is above 0."""

    step_class = TRPO


class NPGTrainer(NamedTrainer):
    """GAIL with natural policy gradient steps."""

    step_class = NPG

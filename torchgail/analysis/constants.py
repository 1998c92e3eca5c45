"""The paper's assumptions, measured on a trainer."""

from torchgail.errors import InputError
from torchgail.theory.constants import Assumptions, assumptions_of
from torchgail.trainers.base import BaseTrainer
from torchgail.trainers.loop import Trainer


def measure_assumptions(trainer: BaseTrainer) -> Assumptions:
    """Bound or estimate each constant of Assumptions 1 to 4. Training is left undisturbed."""
    if not isinstance(trainer, Trainer):
        raise InputError("Behaviour cloning has no reward to measure. Choose a GAIL algorithm.")
    return assumptions_of(trainer.objective(), trainer.policy)

"""The public names, which `torchgail` hands out."""

from torchgail.analysis.evaluation import Returns, evaluate
from torchgail.demos.demonstrations import Demonstrations
from torchgail.demos.loading import load_demonstrations
from torchgail.demos.recording import record_demonstrations
from torchgail.errors import DivergenceError, InputError, TorchgailError
from torchgail.models.policies import (
    DirectPolicy,
    NetworkPolicy,
    Policy,
    SoftmaxPolicy,
    load_policy,
)
from torchgail.models.regularizers import (
    L2,
    Combined,
    Concave,
    Regularizer,
    RewardPoint,
    VisitWeighted,
)
from torchgail.models.rewards import (
    LinearReward,
    NetworkReward,
    Reward,
    SmoothReward,
    TableReward,
    load_reward,
)
from torchgail.sampling.batches import ActionValues, Sampling
from torchgail.sampling.critic import Critic
from torchgail.sampling.model_q import EstQ, ExactQ
from torchgail.spaces import Spaces
from torchgail.trainers.base import StepStats
from torchgail.trainers.cloning import BCTrainer
from torchgail.trainers.experts import builtin_expert
from torchgail.trainers.loop import Trainer
from torchgail.trainers.variants import FWPGTrainer, NPGTrainer, PPGTrainer, TRPOTrainer
from torchgail.updates.ascent import RewardAscent
from torchgail.updates.natural import NPG
from torchgail.updates.policy_step import PolicyStep
from torchgail.updates.simplex import FWPG, PPG, TRPO, SimplexStep

__all__ = [
    "FWPG",
    "L2",
    "NPG",
    "PPG",
    "TRPO",
    "ActionValues",
    "BCTrainer",
    "Combined",
    "Concave",
    "Critic",
    "Demonstrations",
    "DirectPolicy",
    "DivergenceError",
    "EstQ",
    "ExactQ",
    "FWPGTrainer",
    "InputError",
    "LinearReward",
    "NPGTrainer",
    "NetworkPolicy",
    "NetworkReward",
    "PPGTrainer",
    "Policy",
    "PolicyStep",
    "Regularizer",
    "Returns",
    "Reward",
    "RewardAscent",
    "RewardPoint",
    "Sampling",
    "SimplexStep",
    "SmoothReward",
    "SoftmaxPolicy",
    "Spaces",
    "StepStats",
    "TRPOTrainer",
    "TableReward",
    "TorchgailError",
    "Trainer",
    "VisitWeighted",
    "builtin_expert",
    "evaluate",
    "load_demonstrations",
    "load_policy",
    "load_reward",
    "record_demonstrations",
]

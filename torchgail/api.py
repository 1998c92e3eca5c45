"""The public names, which `torchgail` hands out."""

from torchgail.analysis.comparison import Evaluate
from torchgail.analysis.evaluation import Returns, evaluate
from torchgail.analysis.expert_training import train_expert
from torchgail.demos.demonstrations import Demonstrations
from torchgail.demos.loading import load_demonstrations
from torchgail.demos.recording import record_demonstrations
from torchgail.errors import DivergenceError, EnvError, InputError, TorchgailError
from torchgail.models.learned_reward import LearnedReward
from torchgail.models.policies import (
    ConvPolicy,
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
    ConvReward,
    LinearReward,
    NetworkReward,
    Reward,
    SmoothReward,
    TableReward,
    load_reward,
)
from torchgail.sections import Cloning, Critic, EstQ, ExactQ, RewardAscent, Sampling
from torchgail.spaces import Spaces
from torchgail.state import Stateful
from torchgail.steps import ActionValues, Steps
from torchgail.trainers.base import StepStats
from torchgail.trainers.callbacks import Checkpoint, ProgressBar
from torchgail.trainers.callbacks_tensorboard import TensorBoardLog
from torchgail.trainers.cloning import BCTrainer
from torchgail.trainers.experts import builtin_expert
from torchgail.trainers.loop import Trainer
from torchgail.trainers.variants import FWPGTrainer, NPGTrainer, PPGTrainer, TRPOTrainer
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
    "Checkpoint",
    "Cloning",
    "Combined",
    "Concave",
    "ConvPolicy",
    "ConvReward",
    "Critic",
    "Demonstrations",
    "DirectPolicy",
    "DivergenceError",
    "EnvError",
    "EstQ",
    "Evaluate",
    "ExactQ",
    "FWPGTrainer",
    "InputError",
    "LearnedReward",
    "LinearReward",
    "NPGTrainer",
    "NetworkPolicy",
    "NetworkReward",
    "PPGTrainer",
    "Policy",
    "PolicyStep",
    "ProgressBar",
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
    "Stateful",
    "StepStats",
    "Steps",
    "TRPOTrainer",
    "TableReward",
    "TensorBoardLog",
    "TorchgailError",
    "Trainer",
    "VisitWeighted",
    "builtin_expert",
    "evaluate",
    "load_demonstrations",
    "load_policy",
    "load_reward",
    "record_demonstrations",
    "train_expert",
]

"""Behaviour cloning, the baseline."""

from typing import Any

import torch

from torchgail.defaults import usual
from torchgail.demos.demonstrations import Demonstrations
from torchgail.environments import EnvSource
from torchgail.errors import DivergenceError
from torchgail.finite.outcomes import legal_table
from torchgail.models.policies import NetworkPolicy
from torchgail.sections import Cloning, option_keys, with_defaults
from torchgail.trainers.assembly import build_module, define_problem, measure
from torchgail.trainers.base import BaseTrainer, StepStats
from torchgail.trainers.settings import ModuleSource, Settings
from torchgail.updates.cloning import Cloner
from torchgail.updates.policy_step import mean_entropy, mean_kl

WATCHED_STEPS = 256


class BCTrainer(BaseTrainer):
    """Behaviour cloning, which never steps the environment. The arguments are `Trainer`'s.

    An iteration is 20 Adam steps, and by default there are as many as make up `cloning.epochs`.
    """

    name = "bc"
    saved = (*BaseTrainer.saved, "cloner")

    def __init__(
        self,
        env: EnvSource,
        expert: Any,
        *,
        seed: int = usual("seed"),
        gamma: float | None = None,
        iterations: int | None = None,
        policy: ModuleSource | None = None,
        encoder: ModuleSource | None = None,
        images: bool | None = None,
        cloning: Cloning | None = None,
        device: str | torch.device = usual("device"),
    ) -> None:
        asked = Settings.among(locals())
        super().__init__()
        with self._building(env):
            problem, settings, expert = define_problem(env, self.env, expert, None, asked)
            self._adopt(problem, settings, expert)
            assert isinstance(expert, Demonstrations)
            moments = None
            if not problem.spaces.num_states:
                moments = measure(problem, problem.kept(expert.observations))
            self.policy = build_module(NetworkPolicy, settings, problem, moments)
            self.policy.note_legal_table(legal_table(self.env))
            self.cloner = Cloner(self.policy, expert, settings.cloning, problem)

    @property
    def has_converged(self) -> bool:
        return self.cloner.has_stopped

    def step(self) -> StepStats:
        stride = -(-len(self.cloner.inputs) // WATCHED_STEPS)
        with self._stepping(), torch.no_grad():
            before, targets = self.cloner.batch(slice(None, None, stride))
            self.cloner.improve(is_last=self.iteration + 1 == self.iterations)
            after = self.cloner.batch(slice(None, None, stride))[0]
            weights = before.new_ones(len(before))
        if not after.isfinite().all():
            raise DivergenceError("Cloning gave NaN or infinity. Lower cloning.rate.")
        self.iteration += 1
        return StepStats(
            iteration=self.iteration,
            env_steps=0,
            objective=float((after * targets).sum() / len(after)),
            entropy=mean_entropy(before, weights),
            kl=mean_kl(before, after, weights),
            reward_size=0.0,
        )


BCTrainer.__doc__ = with_defaults(BCTrainer.__doc__, option_keys("cloning", Cloning).values())

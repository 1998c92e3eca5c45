"""Turning a trainer's arguments into a problem, modules and samplers."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np
import torch
from torch import nn

from torchgail.demos.demonstrations import Demonstrations
from torchgail.environments import Env, EnvSource, is_unmodified, make_env, time_limit
from torchgail.envs import make_batched
from torchgail.errors import InputError
from torchgail.mdp.model import FiniteMDP
from torchgail.mdp.reading import has_model, read_model
from torchgail.models.networks import fit_input_scale, seeded_torch
from torchgail.models.policies import POLICIES, Policy, TablePolicy
from torchgail.models.rewards import Reward
from torchgail.models.saving import SavedModule
from torchgail.options import DISCOUNT, WHOLE, one_of
from torchgail.problem import Part, Problem
from torchgail.sampling.batches import Sampling
from torchgail.sampling.critic import Critic
from torchgail.sampling.demo_visits import DemoVisits
from torchgail.sampling.env_batch import CompiledBatch, GymnasiumBatch
from torchgail.sampling.env_chain import EnvChain
from torchgail.sampling.model_chain import ExactOccupancy, ModelChain
from torchgail.sampling.model_q import EstQ, ExactQ, QEstimator
from torchgail.spaces import Spaces, env_name, one_line
from torchgail.trainers.experts import Expert, matched_gamma, prepare_expert

# A built-in's name, a module, or a function or class that makes one.
ModuleSource = str | nn.Module | Callable[..., nn.Module]

Q_ESTIMATORS: dict[str, type[QEstimator]] = {"exact": ExactQ, "estq": EstQ, "critic": Critic}
LARGE_MODEL_STATES = 2_000
FEW_STEPS = 200

AnyPart = TypeVar("AnyPart", bound=Part)
AnyModule = TypeVar("AnyModule", bound=SavedModule)


def define_problem(
    env: Env,
    expert: Any,
    model: FiniteMDP | None,
    seed: int,
    gamma: float | None,
    encoder: ModuleSource | None,
    device: str | torch.device,
) -> tuple[Problem, Expert]:
    """Check the arguments that every trainer takes. The problem has no traits yet."""
    WHOLE("seed", seed)
    if gamma is not None:
        DISCOUNT("gamma", gamma)
    spaces, rng, device = Spaces.of(env), np.random.default_rng(seed), _usable(device)
    expert = prepare_expert(expert, env, spaces, rng, as_table=model is not None)
    is_recorded = isinstance(expert, Demonstrations)
    with seeded_torch(rng):
        encoder = None if encoder is None else make_module(encoder, spaces=spaces)
    problem = Problem(
        spaces=spaces,
        gamma=float(gamma or matched_gamma(expert, env, model)),
        model=model,
        traits=frozenset(),
        expert_inputs=spaces.inputs(expert.observations) if is_recorded else None,
        encoder=encoder,
        device=device,
        rng=rng,
    )
    return problem, expert


def choose_part(name: str, given: str | AnyPart, known: Mapping[str, type[AnyPart]]) -> AnyPart:
    if isinstance(given, Part) and given.group == name:
        return given
    one_of(*known)(name, given)
    return known[str(given)]()


def choose_q(
    given: str | QEstimator | None, env: Env, is_paper: bool
) -> tuple[QEstimator, FiniteMDP | None]:
    """Return the estimator of Q, and the model if it uses one."""
    usual = ("estq" if is_paper else "exact") if has_model(env) else "critic"
    q = choose_part("q", given or usual, Q_ESTIMATORS)
    model = read_model(env) if q.needs_model else None
    if q.needs_model and model is None:
        raise InputError(
            f"{type(q).__name__} needs a transition table that describes `step`, and "
            f"{env_name(env)} as given has none. Choose q=critic."
        )
    return q, model


def traits_of(
    problem: Problem, policy: Policy, reward: Reward, objective: str, is_paper: bool
) -> frozenset[str]:
    """Name what the defaults depend on; `Problem` explains each."""
    states = problem.spaces.num_states
    demonstrated = 0 if problem.expert_inputs is None else len(problem.expert_inputs)
    traits = {
        "paper": is_paper,
        "finite": states > 0,
        "model": problem.model is not None,
        "large_model": problem.model is not None and states > LARGE_MODEL_STATES,
        "few_demos": not states and demonstrated < FEW_STEPS,
        "table": isinstance(policy, TablePolicy),
        "table_reward": reward.is_tabular,
        "logistic": objective == "logistic",
    }
    return frozenset(name for name, applies in traits.items() if applies)


def build_policy(source: ModuleSource | None, usual_table: str, problem: Problem) -> Policy:
    if source is None:
        source = usual_table if problem.spaces.num_states and problem.encoder is None else "mlp"
    return build_module(source, POLICIES, problem)


def build_module(
    source: ModuleSource, known: Mapping[str, type[AnyModule]], problem: Problem
) -> AnyModule:
    """Make a policy or a reward. A plain torch module becomes the network of the `mlp` kind."""
    wrapper: Any = known["mlp"]
    if isinstance(source, str):
        one_of(*known)(wrapper.kind, source)
        source = known[source]
    with seeded_torch(problem.rng):
        module: Any = make_module(source, spaces=problem.spaces, encoder=problem.encoder)
        if getattr(module, "kind", None) != wrapper.kind:
            module = wrapper(problem.spaces, network=module)
    module.spaces.require_same(problem.spaces, f"The {wrapper.kind}")
    if module is not source:  # A policy or reward passed ready-made keeps its encoding.
        fit_input_scale(module, problem.expert_inputs)
    # Evaluation mode, since dropout or batch statistics would make π and r depend on the batch.
    built: AnyModule = module.to(problem.device).eval()
    return built


def build_samplers(
    source: EnvSource, env: Env, expert: Expert, sampling: Sampling
) -> tuple[DemoVisits | ModelChain, EnvChain | ModelChain]:
    """Return the expert's source of visits and the learner's."""
    problem, is_exact = sampling.problem, sampling.gradients == "exact"
    chain = ExactOccupancy if is_exact else ModelChain
    if is_exact and problem.model is None:
        raise InputError(
            "sampling.gradients=exact needs a transition model. Choose an environment that has "
            "one, with q=exact or q=estq."
        )
    if not isinstance(expert, Demonstrations):
        assert problem.model is not None
        teacher = chain(problem.model, sampling)
        teacher.follow(expert)
        return teacher, chain(problem.model, sampling)
    # The learner's episodes are cut wherever the expert's could have been.
    horizon = min(filter(None, (expert.horizon, time_limit(env))), default=None)
    demo_visits = DemoVisits(expert, sampling)
    if problem.model is not None:
        return demo_visits, chain(problem.model, sampling, horizon)
    return demo_visits, _env_chain(source, env, sampling, horizon)


def _env_chain(source: EnvSource, env: Env, sampling: Sampling, horizon: int | None) -> EnvChain:
    problem = sampling.problem
    if isinstance(source, str) and sampling.batched and is_unmodified(env):
        compiled = make_batched(env.unwrapped, sampling.chains, problem.rng)
        if compiled is not None:
            return EnvChain(CompiledBatch(compiled), sampling.chains, sampling, horizon)
    others = 0 if source is env else sampling.chains - 1
    envs = [env, *(make_env(source) for _ in range(others))]
    if len({id(each.unwrapped) for each in envs}) < len(envs):
        raise InputError(
            "The environment factory returns the same instance each time. Make a new one in each "
            "call, or pass the instance itself."
        )
    return EnvChain(GymnasiumBatch(envs, problem.spaces, problem.rng), len(envs), sampling, horizon)


def make_module(source: Any, **offered: Any) -> nn.Module:
    """Call a class or function with those of the `offered` arguments that it names."""
    if callable(source) and not isinstance(source, nn.Module):
        named = inspect.signature(source).parameters
        source = source(**{k: v for k, v in offered.items() if k in named and v is not None})
    if not isinstance(source, nn.Module):
        raise InputError(f"Expected a torch module or a function that makes one, got {source!r}.")
    return source.eval()  # Before any trial call or copy, the critic's included.


def _usable(device: str | torch.device) -> torch.device:
    try:
        return torch.empty(0, device=device).device
    except (RuntimeError, AssertionError, TypeError) as error:
        reason = one_line(str(error).splitlines()[0])
        raise InputError(f"device={device} is not usable: {reason}. Choose device=cpu.") from error

"""From a trainer's arguments to its settings, modules, expert source and dynamics."""

import copy
import inspect
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch
from torch import nn

from torchgail.defaults import for_images, settle, usual
from torchgail.demos.demonstrations import Demonstrations
from torchgail.environments import Env, EnvSource, describe, is_instance, time_limit
from torchgail.errors import InputError
from torchgail.finite.chain import ExactOccupancy, ModelChain
from torchgail.finite.dynamics import ExactSolver, ModelDynamics, RolloutSolver
from torchgail.finite.model import FiniteMDP
from torchgail.finite.outcomes import has_model
from torchgail.finite.reading import read_model
from torchgail.frames import FrameStore
from torchgail.images import SAMPLED_IMAGES, has_images
from torchgail.models.encoders import ImageEncoder, Moments, fit_input_scale
from torchgail.models.networks import MLP, Duelling, drawn_seed, seeded_torch
from torchgail.models.policies import ConvPolicy, NetworkPolicy, Policy, TablePolicy
from torchgail.models.rewards import NetworkReward, TrueReward
from torchgail.models.saving import SavedModule
from torchgail.problem import Problem
from torchgail.rollouts.chain import EnvChain
from torchgail.rollouts.demo_steps import DemoSteps
from torchgail.rollouts.dynamics import SampledDynamics
from torchgail.rollouts.env_batch import open_batch
from torchgail.rollouts.network_critic import NetworkCritic
from torchgail.rollouts.probe import gives_masks, masks_by_state
from torchgail.rollouts.replay import Replay
from torchgail.rollouts.table_critic import TableCritic
from torchgail.rollouts.transitions import Transitions, has_restarts
from torchgail.sections import Critic, EstQ, ExactQ
from torchgail.spaces import Array, Spaces, env_name, one_line
from torchgail.steps import Dynamics, Source
from torchgail.trainers.experts import Expert, episode_length, prepare_expert
from torchgail.trainers.settings import Settings, Task, is_built_in, resolve, wants_images
from torchgail.updates.cloning import ClonedPrior, Cloner
from torchgail.updates.endings import EndingDoubt, EndingLevel, rarity
from torchgail.vectors import VectorView

TABLE_OPENING = 1e-4

AnyModule = TypeVar("AnyModule", bound=SavedModule)


def choose_model(q: Any, env: Env) -> FiniteMDP | None:
    """Return the transition model, unless there is none or Q is to come from a critic."""
    model = None if q == "critic" or isinstance(q, Critic) else read_model(env)
    if model is None and (q in ("exact", "estq") or isinstance(q, ExactQ | EstQ)):
        raise InputError(
            f"q=exact and q=estq need a transition table that describes `step`, and "
            f"{env_name(env)} as given has none. Choose q=critic."
        )
    return model


def define_problem(
    source: EnvSource, env: Env, expert: Any, model: FiniteMDP | None, asked: Settings
) -> tuple[Problem, Settings, Expert]:
    """Record the expert and call the user's factories, since the settings depend on the results."""
    spaces, device = Spaces.of(env), _usable(asked.device)
    rng = np.random.default_rng(settle("seed", asked.seed, ()))
    if not isinstance(asked.reward, TrueReward):
        expert = prepare_expert(expert, env, spaces, rng, as_table=model is not None)
    if spaces.num_states and not has_model(env) and _has_varying_masks(env, expert, spaces, asked):
        spaces = replace(spaces, as_features=True)
    if has_images(spaces) and not wants_images(asked):
        spaces = replace(spaces, as_features=True)
    made: dict[str, Any] = {}
    for name in ("encoder", "policy", "reward"):
        if not is_built_in(given := getattr(asked, name)):
            with seeded_torch(drawn_seed(rng)):
                made[name] = make_module(given, spaces=spaces, encoder=made.get("encoder"))
    length, copies = (
        episode_length(expert, env, model),
        env.vector.num_envs if isinstance(env, VectorView) else 0,
    )
    lacks_masks = isinstance(expert, Demonstrations) and expert.action_masks is None
    has_unseen_masks = (
        lacks_masks and asked.algo is not None and model is None and gives_masks(env, spaces)
    )
    task = Task(
        spaces, expert, length, model is not None, is_instance(source), copies, has_unseen_masks
    )
    is_ready = isinstance(asked.policy, nn.Module) or isinstance(made.get("policy"), Policy)
    settings = resolve(task, replace(asked, **made), ready_policy=is_ready)
    frames = FrameStore(spaces, device) if settings.images else None
    problem = Problem(spaces=spaces, gamma=settings.gamma, device=device, rng=rng, frames=frames)
    return problem, settings, expert


def _has_varying_masks(env: Env, expert: Any, spaces: Spaces, asked: Settings) -> bool:
    """Tell whether a state shows different masks, unless the user's modules need state numbers."""
    kinds = (getattr(x, "func", x) for x in (asked.policy, asked.reward))
    networks = ("mlp", NetworkPolicy, NetworkReward)
    is_free = (isinstance(x, Mapping | TrueReward | None) or x in networks for x in kinds)
    if asked.encoder or not all(is_free):
        return False
    if isinstance(expert, Demonstrations) and expert.action_masks is not None:
        states, masks = spaces.inputs(expert.observations), expert.action_masks
    elif asked.algo is not None:
        states, masks = masks_by_state(env, spaces)
    else:
        return False
    return len(np.unique(np.column_stack([states, masks]), axis=0)) > len(np.unique(states))


def make_module(source: Any, **offered: Any) -> nn.Module:
    """Call a class or function with those of the `offered` arguments that it names."""
    if callable(source) and not isinstance(source, nn.Module):
        named = inspect.signature(source).parameters
        source = source(**{k: v for k, v in offered.items() if k in named and v is not None})
    if not isinstance(source, nn.Module):
        raise InputError(f"Expected a torch module or a function that makes one, got {source!r}.")
    return source.eval()


def build_module(
    wrapper: type[AnyModule], settings: Settings, problem: Problem, moments: Moments | None
) -> Any:
    """Make the policy or the reward. A plain torch module becomes the network of `wrapper`."""
    source, spaces = getattr(settings, wrapper.kind), problem.spaces
    with seeded_torch(drawn_seed(problem.rng)):
        module: Any = make_module(source, spaces=spaces, encoder=settings.encoder)
        if getattr(module, "kind", None) != wrapper.kind:
            module = wrapper(spaces, network=module)
    module.spaces.require_same(spaces, f"The {wrapper.kind}")
    fit_input_scale(module, moments)
    return module.to("cpu" if isinstance(module, TablePolicy) else problem.device).eval()


def start_from_cloning(
    policy: Policy, expert: Expert, settings: Settings, problem: Problem
) -> ClonedPrior:
    """Clone once, for the warm start and the prior alike."""
    if not (settings.warm_start or settings.prior):
        return ClonedPrior(None, 0.0)
    clone = policy if settings.warm_start else copy.deepcopy(policy)
    with seeded_torch(settings.seed, next(policy.parameters()).device):
        Cloner(clone, expert, settings.cloning, problem, TABLE_OPENING).finish()
    return ClonedPrior(copy.deepcopy(clone) if settings.prior else None, settings.prior)


def share_features(policy: Policy, dynamics: Dynamics) -> None:
    """Start the critic from the policy's convolutions, in which cloning has found the objects."""
    if isinstance(policy, ConvPolicy) and isinstance(dynamics, SampledDynamics):
        assert isinstance(dynamics.critic, NetworkCritic)
        with seeded_torch(0):
            dynamics.critic.start_from(Duelling(policy.network))


def measure(problem: Problem, *samples: Array) -> Moments:
    """Find the moments of samples of kept inputs, from a few of each if they hold images."""
    if problem.frames:
        samples = tuple(rows[:: -(-len(rows) // SAMPLED_IMAGES)] for rows in samples)
        samples = tuple(problem.inputs(keys).cpu().numpy() for keys in samples)
    return Moments.of(*samples)


class Sides(NamedTuple):
    """Where the two occupancies come from, and what opening the environments has shown."""

    expert: Source | None
    dynamics: Dynamics
    moments: Moments | None = None
    endings: EndingDoubt | EndingLevel | None = None


def build_sides(
    source: EnvSource,
    env: Env,
    expert: Expert,
    model: FiniteMDP | None,
    settings: Settings,
    problem: Problem,
    resources: ExitStack,
) -> Sides:
    sampling, spaces = settings.sampling, problem.spaces
    demos, horizon = None, time_limit(env)
    if isinstance(expert, Demonstrations):
        demos = DemoSteps(problem, expert, sampling)
        # The learner's episodes are cut wherever the expert's could have been.
        horizon = min(filter(None, (expert.horizon, horizon)), default=None)
    doubt = (
        EndingDoubt(demos.whole)
        if demos and demos.whole and settings.ascent.calibrate_endings
        else None
    )
    if model is not None:
        kind = ExactOccupancy if sampling.gradients == "exact" else ModelChain
        chain = partial(kind, problem, model, sampling)
        uniform = np.full((model.num_states, model.num_actions), 1 / model.num_actions)
        solver = ExactSolver(problem)
        if isinstance(settings.q, EstQ):
            solver = RolloutSolver(problem, settings.q.rollouts)
        if isinstance(expert, Demonstrations):
            return Sides(demos, ModelDynamics(chain(uniform, horizon), solver), endings=doubt)
        return Sides(chain(expert), ModelDynamics(chain(uniform), solver))
    envs = open_batch(
        source, env, spaces, sampling, problem.rng, resources, reads_rewards=not demos
    )
    chains = EnvChain(problem, envs, horizon, restarts=has_restarts(sampling))
    replay = Replay(problem, sampling)
    if spaces.num_states:
        is_from_here = isinstance(expert, Demonstrations) and expert.environment == describe(env)
        shown = demos.known if demos and is_from_here and settings.preset == "practical" else None
        table = TableCritic(problem, shown)
        return Sides(demos, SampledDynamics(chains, replay, table), endings=doubt)
    replay.add(random_play := chains.play(None, sampling.random_steps))
    # One episode alone has too little spread to scale what the learner will see.
    played = replay.held.inputs if problem.frames else random_play.inputs
    moments = measure(problem, played, *([demos.steps.inputs] if demos else []))
    with seeded_torch(drawn_seed(problem.rng)):
        network = _critic_network(spaces, settings)
    fit_input_scale(network, moments)
    assert isinstance(settings.q, Critic)
    critic = NetworkCritic(problem, settings.q, network, demos)
    level = None
    if demos and settings.ascent.calibrate_endings:
        assert isinstance(expert, Demonstrations)
        level = EndingLevel(demos.end_share, replay, _rarity(expert, random_play, envs.size))
    return Sides(demos, SampledDynamics(chains, replay, critic), moments, level)


def _critic_network(spaces: Spaces, settings: Settings) -> nn.Module:
    if not settings.images:
        return MLP(spaces, encoder=settings.encoder, normalize=True)
    encoder = settings.encoder or ImageEncoder(spaces, usual("policy.channels"))
    return Duelling(MLP(spaces, for_images("policy.hidden"), encoder, normalize=True))


def _rarity(expert: Demonstrations, random_play: Transitions, chains: int) -> float:
    """Measure how much less often random play ends. Chains shorter than an episode prove less."""
    lengths = expert.episode_lengths
    rates = expert.terminations.sum() / lengths.sum(), random_play.terminated.mean()
    evidence = min(1.0, len(random_play.actions) / chains / lengths.mean())
    return float(evidence * rarity(*rates))


def _usable(device: str | torch.device) -> torch.device:
    try:
        return torch.empty(0, device=device).device
    except (RuntimeError, AssertionError, TypeError) as error:
        reason = one_line(str(error).splitlines()[0])
        raise InputError(f"device={device} is not usable: {reason}. Choose device=cpu.") from error

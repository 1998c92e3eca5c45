"""Opening checkpoints of earlier format versions."""

from typing import Any

import numpy as np
import torch

from torchgail.environments import Env
from torchgail.models.saving import upgraded_weights
from torchgail.rollouts.probe import gives_masks
from torchgail.spaces import Spaces


def comparable_identity(
    identity: dict[str, Any], version: int, env: Env, spaces: Spaces
) -> dict[str, Any]:
    """Before version 3, a finite space had fewer chains by default, and probes ignored masks."""
    if version >= 3:
        return identity
    changed = ["replay"] * bool(spaces.num_states)
    changed += ["dynamics"] * ("dynamics" in identity and gives_masks(env, spaces))
    return {key: value for key, value in identity.items() if key not in changed}


def upgraded_state(
    state: dict[str, Any], fresh: dict[str, Any], version: int, spaces: Spaces
) -> dict[str, Any]:
    """Return the state in today's layout. `fresh`, a new trainer's, gives what it lacks."""
    if version < 2:
        state = _from_version_1(state, fresh)
    if version < 3 and "replay" in state.get("dynamics", ()):
        state = state | {"dynamics": _from_version_2(state["dynamics"], fresh["dynamics"], spaces)}
    return state


def _from_version_2(old: dict[str, Any], fresh: dict[str, Any], spaces: Spaces) -> dict[str, Any]:
    """The replay gains its masks. Where the number of chains has changed, they start anew."""
    chain, replay = old["chain"], old["replay"]
    if len(chain["elapsed"]) != len(fresh["chain"]["elapsed"]):
        chain = fresh["chain"] | {"env_steps": chain["env_steps"]}
    if (held := replay["held"]) is not None:
        replay = replay | {"held": [*held[:6], *[spaces.actions.unmasked(len(held[0]))] * 2]}
    return old | {"chain": chain | {"envs": chain["envs"] | {"was_lent": False}}, "replay": replay}


def _from_version_1(old: dict[str, Any], fresh: dict[str, Any]) -> dict[str, Any]:
    """A finite space loses nothing.

    On a continuous one the replay and the critic begin anew, since version 1 kept no outcomes of
    steps and its critic had another form.
    """
    state = fresh | {key: old[key] for key in fresh.keys() & old.keys()}
    state["policy"] = upgraded_weights(old["policy"], fresh["policy"])
    if "cloning" in old:
        cloning = old["cloning"] | {"steps": 20 * old["iteration"]}
        return state | {"cloner": fresh["cloner"] | cloning}
    state["reward"] = upgraded_weights(old["reward"], fresh["reward"])
    state["regularizer"] = fresh["regularizer"] | old["regularizer"]
    state["ascent"] = fresh["ascent"] | _ascent(old["ascent"], fresh["ascent"])
    chain, dynamics = old["sampler"], fresh["dynamics"]
    if "position" in chain:
        return state | {"dynamics": {"chain": chain, "solver": old["q"]}}
    dynamics = dynamics | {"chain": chain}
    if "keys" in old["q"]["critic"]:
        dynamics["critic"] = dynamics["critic"] | old["q"]["critic"]
        dynamics["replay"] = _replay(*chain["recent"])
    return state | {"dynamics": dynamics}


def _ascent(old: dict[str, Any], fresh: dict[str, Any]) -> dict[str, Any]:
    """The weights that rank endings are new, and come last."""
    descent = {k: v + fresh["descent"][k][len(v) :] for k, v in old["descent"].items()}
    origin = torch.cat([old["origin"].cpu(), fresh["origin"][len(old["origin"]) :].cpu()])
    return {"descent": descent, "origin": origin}


def _replay(states: Any, actions: Any, terminated: Any) -> dict[str, Any]:
    """A finite space reads nothing else from the steps of earlier iterations."""
    held = [states, actions, states, terminated, terminated, np.zeros(len(states))]
    return {"head": 0, "held": held if len(states) else None}

"""Opening checkpoints of format version 1."""

from typing import Any

import numpy as np
import torch

from torchgail.models.saving import upgraded_weights


def upgraded_state(old: dict[str, Any], fresh: dict[str, Any]) -> dict[str, Any]:
    """Return the state in today's layout. `fresh`, a new trainer's, gives what version 1 lacked.

    A finite space loses nothing. On a continuous one the replay and the critic begin anew, since
    version 1 kept no outcomes of steps and its critic had another form.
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
    if len(chain["elapsed"]) != len(dynamics["chain"]["elapsed"]):  # The default has changed.
        chain = chain | dynamics["chain"] | {"env_steps": chain["env_steps"]}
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

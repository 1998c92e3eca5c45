"""The policy of a run, also where it was built on the user's own modules."""

import torch

from torchgail.archive import read_archive
from torchgail.cli.building import configured
from torchgail.cli.imports import working_in
from torchgail.cli.run_folder import RunFolder
from torchgail.errors import InputError
from torchgail.models.policies import NetworkPolicy, Policy, load_policy
from torchgail.spaces import Spaces, one_line
from torchgail.trainers.assembly import make_module


def saved_policy(run: RunFolder) -> Policy:
    config = run.read_config()
    if not run.result.is_file():
        raise InputError(f"{run.shown} has not finished. Continue it with resume={run.shown}.")
    if config["policy"]["_target_"].startswith("torchgail.") and not config["encoder"]:
        return load_policy(run.path)
    saved, version = read_archive(run.policy, "policy")
    spaces, encoder = Spaces.from_dict(saved["spaces"]), None
    with working_in(config["origin"]["working_dir"]), torch.random.fork_rng(devices=[]):
        if config["encoder"]:
            encoder = make_module(configured("encoder", config["encoder"]), spaces=spaces)
        module = make_module(configured("policy", config["policy"]), spaces=spaces, encoder=encoder)
    policy = module if isinstance(module, Policy) else NetworkPolicy(spaces, network=module)
    try:
        policy.load_weights(saved["weights"], version)
    except RuntimeError as error:
        raise InputError(
            f"Your modules no longer fit the weights in {run.policy}: {one_line(error)} "
            "Restore the code that the run was trained with."
        ) from error
    return policy.eval()

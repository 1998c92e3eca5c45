_target_: torchgail.NetworkPolicy

_target_: torchgail.NetworkPolicy
hidden: null

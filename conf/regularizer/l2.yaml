_target_: torchgail.L2
mu: null

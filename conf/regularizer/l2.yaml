_target_: torchgail.L2

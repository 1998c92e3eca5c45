_target_: torchgail.TRPO

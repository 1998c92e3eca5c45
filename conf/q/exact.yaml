_target_: torchgail.ExactQ

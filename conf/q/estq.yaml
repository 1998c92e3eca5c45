_target_: torchgail.EstQ

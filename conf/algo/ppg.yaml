_target_: torchgail.PPG

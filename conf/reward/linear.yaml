_target_: torchgail.LinearReward

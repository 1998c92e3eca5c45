_target_: torchgail.SmoothReward

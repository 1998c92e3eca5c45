_target_: torchgail.ConvReward

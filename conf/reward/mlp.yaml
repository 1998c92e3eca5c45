_target_: torchgail.NetworkReward

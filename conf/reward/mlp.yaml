_target_: torchgail.NetworkReward
hidden: null

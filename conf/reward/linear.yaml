_target_: torchgail.LinearReward
features: null

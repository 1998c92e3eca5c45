_target_: torchgail.SmoothReward
width: null

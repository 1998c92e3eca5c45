_target_: torchgail.EstQ
rollouts: null

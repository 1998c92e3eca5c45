_target_: torchgail.SoftmaxPolicy

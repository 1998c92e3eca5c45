_target_: torchgail.ConvPolicy

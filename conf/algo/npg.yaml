_target_: torchgail.NPG

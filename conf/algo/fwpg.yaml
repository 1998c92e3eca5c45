_target_: torchgail.FWPG

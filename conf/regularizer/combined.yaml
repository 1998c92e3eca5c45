_target_: torchgail.Combined

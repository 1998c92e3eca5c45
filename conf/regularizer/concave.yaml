_target_: torchgail.Concave

_target_: torchgail.Concave
mu: null

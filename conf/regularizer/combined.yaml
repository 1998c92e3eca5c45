_target_: torchgail.Combined
mu: null
kappa: null
weighting: null
epsilon: null

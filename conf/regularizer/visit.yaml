_target_: torchgail.VisitWeighted
kappa: null
weighting: null
epsilon: null

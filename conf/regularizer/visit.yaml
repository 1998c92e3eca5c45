_target_: torchgail.VisitWeighted

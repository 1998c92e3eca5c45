_target_: torchgail.Critic

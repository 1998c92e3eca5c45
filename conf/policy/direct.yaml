_target_: torchgail.DirectPolicy

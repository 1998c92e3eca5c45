_target_: torchgail.BCTrainer

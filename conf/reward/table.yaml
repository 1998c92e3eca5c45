_target_: torchgail.TableReward

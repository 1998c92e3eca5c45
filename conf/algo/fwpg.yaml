_target_: torchgail.FWPG
step_size: null
half_life: null
fit_steps: null
fit_rate: null
batch: null
averaging: null

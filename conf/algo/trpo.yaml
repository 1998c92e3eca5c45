_target_: torchgail.TRPO
step_size: null
half_life: null
fit_steps: null
fit_rate: null
batch: null
entropy: null

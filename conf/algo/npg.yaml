_target_: torchgail.NPG
step_size: null
half_life: null
solver: null
solver_steps: null
solver_step_size: null
damping: null
max_kl: null

_target_: torchgail.Critic
horizon: null
trace: null
fit_steps: null
fit_rate: null
batch: null
expert_states: null
cautious_ends: null

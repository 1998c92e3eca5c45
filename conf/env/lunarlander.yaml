# @package _global_
env:
  id: LunarLander-v3
  kwargs: {}
# Landings come hundreds of steps in, and are rare in any one rollout.
gamma: 0.999
ascent:
  expert_share: 0.5
sampling:
  chains: 16
  memory: 30
q:
  horizon: 15

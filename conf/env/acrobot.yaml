# @package _global_
env:
  id: Acrobot-v1
  kwargs: {}
# A few early torques decide the swing, so precision at the expert's states matters most.
iterations: 290
ascent:
  expert_share: 0.98
q:
  horizon: 5

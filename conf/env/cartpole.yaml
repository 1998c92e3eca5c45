# @package _global_
env:
  id: CartPole-v1
  kwargs: {}
# The rare falls come just after a start, so restart often and weigh the learner's own states more.
gamma: 0.97
ascent:
  expert_share: 0.5

# @package _global_
env:
  id: CartPole-v1
  kwargs: {}

# @package _global_
env:
  id: FrozenLake8x8-v1
  kwargs: {}

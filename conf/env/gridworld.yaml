# @package _global_
env:
  id: torchgail/GridWorld-v0
  kwargs: {}

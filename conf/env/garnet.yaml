# @package _global_
env:
  id: torchgail/Garnet-v0
  kwargs: {}

# @package _global_
env:
  id: torchgail/MinAtarBreakout-v0
  kwargs: {}

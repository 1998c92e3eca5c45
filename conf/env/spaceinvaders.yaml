# @package _global_
env:
  id: torchgail/MinAtarSpaceInvaders-v0
  kwargs: {}

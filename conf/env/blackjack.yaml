# @package _global_
env:
  id: Blackjack-v1
  kwargs: {}

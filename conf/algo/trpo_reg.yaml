defaults:
  - trpo
  - _self_

entropy: 0.003

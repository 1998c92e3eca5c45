# The trainer chooses the class, and the options set here go to its choice.
defaults:
  - estq
  - critic
  - _self_

_target_: null

# @package _global_
env:
  id: CliffWalking-v1
  kwargs: {max_episode_steps: 200}

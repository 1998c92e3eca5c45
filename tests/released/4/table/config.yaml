seed: 0
gamma: 0.9786
iterations: 3
warm_start: false
prior: 0.0
images: false
device: cpu
resume: null
demos:
  ends: null
  pick: null
  min_return: null
  path: null
  actions: null
  episodes: null
  subsample: null
  check: null
threads: 1
checkpoint:
  every: null
eval:
  every: null
  episodes: 1
  final_episodes: 2
log:
  every: null
  progress: false
  pictures: false
  gap: false
  assumptions: false
env:
  wrappers: null
  id: FrozenLake-v1
  kwargs: {}
policy:
  _target_: torchgail.DirectPolicy
reward:
  _target_: torchgail.NetworkReward
  hidden:
  - 4
algo:
  _target_: torchgail.TRPO
  step_size: 2.0
  half_life: 20.0
  weight_averaging: 0.0
  entropy: 0.0
ascent:
  steps: 2
  step_size: 0.1
  half_life: 50.0
  optimizer: adam
  objective: value
  region: box
  radius: 10.0
  redraw: false
regularizer:
  _target_: torchgail.Combined
  mu: 1.0e-09
  kappa: 2.0
  weighting: expert
  epsilon: 1.0e-06
sampling:
  steps: 4096
  reward_batch: 4096
  gradients: sampled
q:
  _target_: torchgail.ExactQ
cloning: {}
encoder: {}
preset: practical
origin:
  format_version: 4
  working_dir: .
  named:
  - algo
  - env
  - policy
  - preset
  - q
  - regularizer
  - reward
  - iterations
  - eval.episodes
  - eval.final_episodes
  - log.progress
  - log.pictures
  requested:
    iterations: 3
    threads: 1
    eval.episodes: 1
    eval.final_episodes: 2
    log.progress: false
    log.pictures: false
    log.gap: false
    log.assumptions: false
    env.id: FrozenLake-v1
    algo._target_: torchgail.TRPO
    preset: practical
    env: frozenlake
    q: auto
    regularizer: auto
    reward: auto
    policy: auto
    algo: trpo

seed: 0
gamma: 0.9189
iterations: 3
warm_start: false
prior: 0.0
device: cpu
resume: null
demos:
  ends: null
  pick: null
  min_return: null
  path: taxi.npz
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
  id: Taxi-v4
  kwargs: {}
policy:
  _target_: torchgail.DirectPolicy
reward:
  _target_: torchgail.TableReward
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
  calibrate_endings: true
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
  format_version: 3
  working_dir: .
  named:
  - algo
  - env
  - policy
  - preset
  - q
  - regularizer
  - reward
  - demos.path
  - iterations
  - eval.episodes
  - eval.final_episodes
  - log.progress
  - log.pictures
  requested:
    iterations: 3
    demos.path: taxi.npz
    threads: 1
    eval.episodes: 1
    eval.final_episodes: 2
    log.progress: false
    log.pictures: false
    log.gap: false
    log.assumptions: false
    env.id: Taxi-v4
    reward._target_: torchgail.TableReward
    algo._target_: torchgail.TRPO
    preset: practical
    env: taxi
    q: auto
    regularizer: auto
    reward: table
    policy: auto
    algo: trpo
  demos_checksum: 1439993732

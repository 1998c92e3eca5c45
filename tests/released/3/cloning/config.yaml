seed: 0
gamma: 0.9865
iterations: 3
warm_start: null
prior: null
device: cpu
resume: null
demos:
  ends: null
  pick: null
  min_return: null
  path: acrobot.npz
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
  id: Acrobot-v1
  kwargs: {}
policy:
  hidden:
  - 8
  _target_: torchgail.NetworkPolicy
reward: {}
algo:
  _target_: torchgail.BCTrainer
ascent: {}
regularizer: {}
sampling: {}
q: {}
cloning:
  rate: 0.01
  batch: 128
  epochs: 1000
  held_out: 0.0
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
  - policy.hidden
  - iterations
  - eval.episodes
  - eval.final_episodes
  - log.progress
  - log.pictures
  requested:
    iterations: 3
    demos.path: acrobot.npz
    threads: 1
    eval.episodes: 1
    eval.final_episodes: 2
    log.progress: false
    log.pictures: false
    log.gap: false
    log.assumptions: false
    env.id: Acrobot-v1
    policy.hidden:
    - 8
    algo._target_: torchgail.BCTrainer
    preset: practical
    env: acrobot
    q: auto
    regularizer: auto
    reward: auto
    policy: auto
    algo: bc
  demos_checksum: 1132938761

seed: 0
gamma: 0.9
iterations: 3
warm_start: null
prior: null
images: true
device: cpu
resume: null
demos:
  ends: null
  pick: null
  min_return: null
  path: spot.npz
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
  id: tests.pictures:Spot
  kwargs: {}
policy:
  hidden:
  - 4
  channels: 2
  _target_: torchgail.ConvPolicy
reward: {}
algo:
  _target_: torchgail.BCTrainer
ascent: {}
regularizer: {}
sampling: {}
q: {}
cloning:
  rate: 0.006
  batch: 128
  epochs: 1000
  held_out: 0.0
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
  - env.id
  - demos.path
  - policy.hidden
  - policy.channels
  requested:
    iterations: 3
    demos.path: spot.npz
    threads: 1
    eval.episodes: 1
    eval.final_episodes: 2
    log.progress: false
    log.pictures: false
    log.gap: false
    log.assumptions: false
    env.id: tests.pictures:Spot
    policy.hidden:
    - 4
    policy.channels: 2
    algo._target_: torchgail.BCTrainer
    preset: practical
    env: frozenlake8x8
    q: auto
    regularizer: auto
    reward: auto
    policy: auto
    algo: bc
  demos_checksum: 763651339

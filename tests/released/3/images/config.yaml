seed: 0
gamma: 0.9
iterations: 3
warm_start: true
prior: 0.000889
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
  _target_: torchgail.NetworkPolicy
reward:
  hidden:
  - 4
  _target_: torchgail.NetworkReward
algo:
  _target_: torchgail.TRPO
  step_size: 0.5
  half_life: 200.0
  weight_averaging: 0.98
  fit_steps: 4
  fit_rate: 0.002
  batch: 256
  entropy: 0.0
ascent:
  steps: 4
  step_size: 0.0004
  half_life: 200.0
  optimizer: adam
  objective: value
  region: box
  radius: 10.0
  redraw: false
  calibrate_endings: true
regularizer:
  _target_: torchgail.Combined
  mu: 0.001
  kappa: 1.0
  weighting: both
  noise: 0.2
  smoothness: 1.0
sampling:
  steps: 48
  reward_batch: 32
  chains: 3
  random_steps: 48
  gradients: sampled
  workers: 1
  batched: true
  memory: 1000
  restarts: false
  exploration: 0.2
q:
  _target_: torchgail.Critic
  horizon: 100.0
  trace: 0.9
  replayed: 96
  demonstrated: 8
  fit_steps: 12
  fit_rate: 0.003
  half_life: 200.0
  batch: 256
cloning:
  epochs: 2
  rate: 0.01
  batch: 128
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
  - iterations
  - eval.episodes
  - eval.final_episodes
  - log.progress
  - log.pictures
  - env.id
  - demos.path
  - policy.hidden
  - reward.hidden
  - sampling.steps
  - sampling.chains
  - sampling.random_steps
  - sampling.reward_batch
  - cloning.epochs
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
    reward.hidden:
    - 4
    algo._target_: torchgail.TRPO
    sampling.steps: 48
    sampling.reward_batch: 32
    sampling.chains: 3
    sampling.random_steps: 48
    cloning.epochs: 2
    preset: practical
    env: frozenlake8x8
    q: auto
    regularizer: auto
    reward: auto
    policy: auto
    algo: trpo
  demos_checksum: 763651339

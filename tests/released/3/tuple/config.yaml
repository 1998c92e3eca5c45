seed: 0
gamma: 0.9
iterations: 3
warm_start: false
prior: 0.0
device: cpu
resume: null
demos:
  ends: null
  pick: null
  min_return: null
  path: blackjack.npz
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
  id: Blackjack-v1
  kwargs: {}
policy:
  _target_: torchgail.SoftmaxPolicy
reward:
  _target_: torchgail.TableReward
algo:
  _target_: torchgail.NPG
  step_size: 2.0
  half_life: 20.0
  weight_averaging: 0.0
  solver: cg
  solver_steps: 3
  damping: 1.0e-07
  max_kl: .inf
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
  steps: 64
  gradients: sampled
  chains: 8
  workers: 1
  batched: true
  memory: 2
q:
  _target_: torchgail.Critic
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
  - sampling.steps
  - iterations
  - eval.episodes
  - eval.final_episodes
  - log.progress
  - log.pictures
  requested:
    iterations: 3
    demos.path: blackjack.npz
    threads: 1
    eval.episodes: 1
    eval.final_episodes: 2
    log.progress: false
    log.pictures: false
    log.gap: false
    log.assumptions: false
    env.id: Blackjack-v1
    reward._target_: torchgail.TableReward
    algo._target_: torchgail.NPG
    sampling.steps: 64
    preset: practical
    env: blackjack
    q: auto
    regularizer: auto
    reward: table
    policy: auto
    algo: npg
  demos_checksum: 1106259355

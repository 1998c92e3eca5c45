seed: 0
gamma: 0.9786
iterations: 3
warm_start: false
device: cpu
threads: 1
resume: null
encoder: {}
demos:
  path: null
  actions: null
  episodes: null
  subsample: null
  ends: null
ascent:
  steps: 2
  step_size: 0.1
  half_life: 50.0
  optimizer: adam
  objective: value
  region: box
  radius: 10.0
  redraw: false
  expert_share: 0.0
sampling:
  steps: 4096
  reward_batch: 4096
  chains: 4
  memory: 2
  batched: true
  gradients: sampled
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
checkpoint:
  every: null
algo:
  _target_: torchgail.PPG
  step_size: 1.0
  half_life: 20.0
  fit_steps: 8
  fit_rate: 0.01
  batch: 256
  averaging: 0.9
policy:
  _target_: torchgail.DirectPolicy
reward:
  _target_: torchgail.NetworkReward
  hidden:
  - 4
regularizer:
  _target_: torchgail.Combined
  mu: 1.0e-09
  kappa: 2.0
  weighting: expert
  epsilon: 1.0e-06
q:
  _target_: torchgail.ExactQ
env:
  id: FrozenLake-v1
  kwargs: {}
preset: practical
origin:
  working_dir: .
  named:
  - algo
  - env
  - policy
  - preset
  - q
  - regularizer
  - reward
  - log.pictures
  - eval.final_episodes
  - eval.episodes
  - log.progress
  - iterations
  requested:
    iterations: 3
    threads: 1
    eval.episodes: 1
    eval.final_episodes: 2
    log.progress: false
    log.pictures: false
    log.gap: false
    log.assumptions: false
    algo._target_: torchgail.PPG
    env.id: FrozenLake-v1
    preset: practical
    env: frozenlake
    q: auto
    regularizer: auto
    reward: auto
    policy: auto
    algo: ppg

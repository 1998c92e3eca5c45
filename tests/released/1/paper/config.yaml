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
  steps: 50
  step_size: 0.25
  half_life: .inf
  optimizer: plain
  objective: value
  region: ball
  radius: 1.0
  redraw: true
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
  gap: true
  assumptions: false
checkpoint:
  every: null
algo:
  _target_: torchgail.TRPO
  step_size: 0.012355295760657978
  half_life: .inf
  fit_steps: 8
  fit_rate: 0.01
  batch: 256
  entropy: 0.0
policy:
  _target_: torchgail.DirectPolicy
reward:
  _target_: torchgail.TableReward
regularizer:
  _target_: torchgail.Concave
  mu: 1.0
q:
  _target_: torchgail.EstQ
  rollouts: 1
env:
  id: FrozenLake-v1
  kwargs: {}
preset: paper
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
  - log.gap
  requested:
    iterations: 3
    threads: 1
    eval.episodes: 1
    eval.final_episodes: 2
    log.progress: false
    log.pictures: false
    log.gap: true
    log.assumptions: false
    algo._target_: torchgail.TRPO
    reward._target_: torchgail.TableReward
    env.id: FrozenLake-v1
    preset: paper
    env: frozenlake
    q: auto
    regularizer: auto
    reward: table
    policy: auto
    algo: trpo

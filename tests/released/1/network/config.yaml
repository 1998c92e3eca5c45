seed: 0
gamma: 0.9865
iterations: 3
warm_start: false
device: cpu
threads: 1
resume: null
encoder: {}
demos:
  path: acrobot.npz
  actions: null
  episodes: null
  subsample: null
  ends: null
ascent:
  expert_share: 0.98
  steps: 10
  step_size: 0.006
  half_life: 100.0
  optimizer: adam
  objective: value
  region: box
  radius: 10.0
  redraw: false
sampling:
  steps: 64
  chains: 2
  batched: false
  reward_batch: 256
  memory: 8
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
  _target_: torchgail.TRPO
  step_size: 3.0
  half_life: 100.0
  fit_steps: 8
  fit_rate: 0.01
  batch: 256
  entropy: 0.0
policy:
  _target_: torchgail.NetworkPolicy
  hidden:
  - 8
reward:
  _target_: torchgail.NetworkReward
  hidden:
  - 8
regularizer:
  _target_: torchgail.Combined
  mu: 1.0
  kappa: 1.0
  weighting: both
  epsilon: 0.1
q:
  _target_: torchgail.Critic
  horizon: 5
  trace: 0.9
  fit_steps: 4
  fit_rate: 0.003
  batch: 128
  expert_states: 512
  cautious_ends: true
env:
  id: Acrobot-v1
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
  - demos.path
  - policy.hidden
  - reward.hidden
  - sampling.steps
  - sampling.chains
  - sampling.batched
  requested:
    iterations: 3
    threads: 1
    demos.path: acrobot.npz
    ascent.expert_share: 0.98
    sampling.steps: 64
    sampling.chains: 2
    sampling.batched: false
    eval.episodes: 1
    eval.final_episodes: 2
    log.progress: false
    log.pictures: false
    log.gap: false
    log.assumptions: false
    algo._target_: torchgail.TRPO
    policy.hidden:
    - 8
    reward.hidden:
    - 8
    q.horizon: 5
    env.id: Acrobot-v1
    preset: practical
    env: acrobot
    q: auto
    regularizer: auto
    reward: auto
    policy: auto
    algo: trpo
  demos_checksum: 1132938761

seed: 0
gamma: 0.9
iterations: 3
warm_start: false
device: cpu
threads: 1
resume: null
encoder: {}
demos:
  path: blackjack.npz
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
  steps: 64
  reward_batch: 256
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
  _target_: torchgail.NPG
  step_size: 2.0
  half_life: 20.0
  solver: cg
  solver_steps: 3
  solver_step_size: 1.0
  damping: 1.0e-07
  max_kl: .inf
policy:
  _target_: torchgail.SoftmaxPolicy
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
  _target_: torchgail.Critic
  horizon: 30.0
  trace: 0.9
  fit_steps: 4
  fit_rate: 0.003
  batch: 128
  expert_states: 512
  cautious_ends: true
env:
  id: Blackjack-v1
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
  - sampling.steps
  requested:
    iterations: 3
    threads: 1
    demos.path: blackjack.npz
    sampling.steps: 64
    eval.episodes: 1
    eval.final_episodes: 2
    log.progress: false
    log.pictures: false
    log.gap: false
    log.assumptions: false
    algo._target_: torchgail.NPG
    env.id: Blackjack-v1
    preset: practical
    env: blackjack
    q: auto
    regularizer: auto
    reward: auto
    policy: auto
    algo: npg
  demos_checksum: 1106259355

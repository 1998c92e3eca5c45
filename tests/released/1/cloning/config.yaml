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
sampling: {}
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
  _target_: torchgail.BCTrainer
policy:
  _target_: torchgail.NetworkPolicy
  hidden:
  - 8
reward: {}
regularizer: {}
q:
  horizon: 5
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
  - policy.hidden
  - demos.path
  requested:
    iterations: 3
    threads: 1
    demos.path: acrobot.npz
    ascent.expert_share: 0.98
    eval.episodes: 1
    eval.final_episodes: 2
    log.progress: false
    log.pictures: false
    log.gap: false
    log.assumptions: false
    algo._target_: torchgail.BCTrainer
    policy.hidden:
    - 8
    q.horizon: 5
    env.id: Acrobot-v1
    preset: practical
    env: acrobot
    q: auto
    regularizer: auto
    reward: auto
    policy: auto
    algo: bc
  demos_checksum: 1132938761

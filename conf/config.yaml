# null means the default for the chosen environment. The defaults are written in Python, and a run
# folder's config.yaml shows the values that they took.
defaults:
  - _self_
  - algo: trpo
  - policy: auto
  - reward: auto
  - regularizer: auto
  - q: auto
  - env: frozenlake8x8
  - preset: practical
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

seed: null
gamma: null
iterations: null
warm_start: null
device: null
threads: 1
resume: null

encoder:
  _target_: null

demos:
  path: null
  actions: null
  episodes: null
  subsample: null
  ends: null

ascent:
  steps: null
  step_size: null
  half_life: null
  optimizer: null
  objective: null
  region: null
  radius: null
  redraw: null
  expert_share: null

sampling:
  steps: null
  reward_batch: null
  chains: null
  memory: null
  batched: null
  gradients: null

eval:
  every: null
  episodes: null
  final_episodes: null

log:
  every: null
  progress: true
  pictures: true
  gap: false
  assumptions: false

checkpoint:
  every: null

hydra:
  # Hydra would write its own files before a folder is known to be free.
  output_subdir: null
  job:
    name: train
  run:
    dir: outputs/${now:%Y-%m-%d_%H-%M-%S_%f}
  sweep:
    dir: multirun/${now:%Y-%m-%d_%H-%M-%S_%f}
    subdir: ${hydra.job.num}${job_label:${hydra.overrides.task}}
  callbacks:
    guard:
      _target_: torchgail.cli.train.FolderGuard
  help:
    template: |
      Train a policy from demonstrations.

        torchgail train algo=npg env=cartpole seed=3
        torchgail train env.id=my_pkg:Maze-v0 +env.kwargs.size=9 demos.path=maze.npz
        torchgail train resume=outputs/RUN
        torchgail train -m algo=ppg,fwpg,trpo,npg seed=0,1,2

      Choose one of each group (group=name):

      $APP_CONFIG_GROUPS
      Set any key (section.key=value). null is the default for the environment:

      $CONFIG
      --hydra-help lists Hydra's own flags.

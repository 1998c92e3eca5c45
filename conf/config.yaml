# The options and their defaults are in torchgail/defaults.py, which `--help` prints. A run folder's
# config.yaml shows the values that they took.
defaults:
  - keys  # A null for each option, which torchgail/cli/overrides.py declares.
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

threads: 1
log:
  progress: true
  pictures: true
  gap: false
  assumptions: false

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
        torchgail train env.id=my_pkg:Maze-v0 env.kwargs.size=9 demos.path=maze.npz
        torchgail train resume=outputs/RUN
        torchgail train -m algo=ppg,fwpg,trpo,npg seed=0,1,2

      Choose one of each group (group=name):

      $APP_CONFIG_GROUPS
      Set any key (section.key=value). Each has its usual default, and then those of special cases,
      of which the first that applies wins:

      ${key_help:}

      --hydra-help lists Hydra's own flags.

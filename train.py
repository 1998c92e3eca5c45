"""Train a policy from demonstrations: `python train.py algo=trpo`. Same as `torchgail train`."""

import sys

from torchgail.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))

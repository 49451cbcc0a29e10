"""Train ResNet18 on the whole image. This is `eva-gym train resnet18`; see `--help`."""

import sys

from eva_agents.cli import main

if __name__ == "__main__":
    main(["train", "resnet18", *sys.argv[1:]])

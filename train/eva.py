"""Train EVA. This is `eva-gym train eva`; see `--help`."""

import sys

from eva_agents.cli import main

if __name__ == "__main__":
    main(["train", "eva", *sys.argv[1:]])

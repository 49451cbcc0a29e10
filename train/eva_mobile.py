"""Train EVA-Mobile. This is `eva-gym train eva-mobile`; see `--help`."""

import sys

from eva_agents.cli import main

if __name__ == "__main__":
    main(["train", "eva-mobile", *sys.argv[1:]])

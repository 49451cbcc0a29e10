"""Train DRAM. This is `eva-gym train dram`; see `--help`."""

import sys

from eva_agents.cli import main

if __name__ == "__main__":
    main(["train", "dram", *sys.argv[1:]])

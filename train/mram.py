"""Train MRAM. This is `eva-gym train mram`; see `--help`."""

import sys

from eva_agents.cli import main

if __name__ == "__main__":
    main(["train", "mram", *sys.argv[1:]])

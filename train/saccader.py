"""Train Saccader. This is `eva-gym train saccader`; see `--help`."""

import sys

from eva_agents.cli import main

if __name__ == "__main__":
    main(["train", "saccader", *sys.argv[1:]])

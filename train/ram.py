"""Train RAM. This is `eva-gym train ram`; see `--help`."""

import sys

from eva_agents.cli import main

if __name__ == "__main__":
    main(["train", "ram", *sys.argv[1:]])

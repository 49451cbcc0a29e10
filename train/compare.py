"""Compare agents. This is `eva-gym compare`; see `--help`."""

import sys

from eva_agents.cli import main

if __name__ == "__main__":
    main(["compare", *sys.argv[1:]])

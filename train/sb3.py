"""Train one of Stable-Baselines3's algorithms: `--algo ppo` is `eva-gym train ppo`."""

import argparse

from eva_agents.cli import main
from eva_agents.sb3.configs import ALGORITHMS

if __name__ == "__main__":
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--algo", choices=ALGORITHMS, default="ppo")
    chosen, flags = parser.parse_known_args()
    if {"-h", "--help"} & set(flags):
        print(parser.format_usage())
    main(["train", chosen.algo, *flags])

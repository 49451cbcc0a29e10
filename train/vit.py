"""Train a ViT on the whole image. This is `eva-gym train vit`; see `--help`."""

import sys

from eva_agents.cli import main

if __name__ == "__main__":
    main(["train", "vit", *sys.argv[1:]])

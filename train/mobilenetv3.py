"""Train MobileNetV3 on the whole image. This is `eva-gym train mobilenetv3`; see `--help`."""

import sys

from eva_agents.cli import main

if __name__ == "__main__":
    main(["train", "mobilenetv3", *sys.argv[1:]])

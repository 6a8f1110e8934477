"""python -m soak drive FOLDER [--duration 60m], then python -m soak judge FOLDER."""

import argparse
import re
import sys
from pathlib import Path

from soak.drive import drive
from soak.judge import judge


def seconds(text):
    if not re.fullmatch(r"\d+[smh]", text):
        raise argparse.ArgumentTypeError("give a duration such as 90s, 60m or 24h")
    return int(text[:-1]) * {"s": 1, "m": 60, "h": 3600}[text[-1]]


parser = argparse.ArgumentParser(prog="python -m soak")
parser.add_argument("step", choices=["drive", "judge"])
parser.add_argument("folder", type=lambda text: Path(text).resolve())
parser.add_argument("--duration", type=seconds, default="24h")
parser.add_argument("--seed", type=int, default=1)
arguments = parser.parse_args()
if arguments.step == "drive":
    drive(arguments.folder, arguments.duration, arguments.seed)
else:
    sys.exit(0 if judge(arguments.folder) else 1)

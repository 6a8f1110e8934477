"""Runs the named benchmarks, or all: each module here that has a `run(report)`."""

import importlib
import subprocess
import sys
from pathlib import Path

from bench.report import Report

names = sys.argv[1:] or sorted(path.stem for path in Path(__file__).parent.glob("[a-z]*.py"))
if len(names) > 1:
    # A process each, or one benchmark's peak memory would count in the next one's.
    for name in names:
        subprocess.run([sys.executable, "-m", "bench", name], check=True)
elif hasattr(module := importlib.import_module(f"bench.{names[0]}"), "run"):
    print(f"{names[0]}: {module.__doc__.splitlines()[0]}", flush=True)
    module.run(Report())

"""Runs the named benchmarks, or all: each module here that has a `run(report)`."""

import importlib
import sys
from pathlib import Path

from bench.report import Report

for name in sys.argv[1:] or sorted(path.stem for path in Path(__file__).parent.glob("[a-z]*.py")):
    module = importlib.import_module(f"bench.{name}")
    if hasattr(module, "run"):
        print(f"{name}: {module.__doc__.splitlines()[0]}", flush=True)
        module.run(Report())

"""Events and trips from a simulated fleet: the detectors alone, and in the loader's transaction."""

import subprocess
import tempfile

from bench.report import BUILD, median_of
from harness import Stack


def measure(*arguments):
    command = [BUILD / "tests" / "bench-detection", *map(str, arguments)]
    lines = subprocess.check_output(command, text=True).splitlines()
    return {name: float(value) for name, value in map(str.split, lines)}


def rate(fences, spread_km):
    return median_of(lambda: measure("detectors", fences, spread_km)["rate"])


def run(report):
    few, many, crowded = rate(10, 100), rate(10_000, 100), rate(10_000, 30)
    report.row("readings, with 10 fences", few, "a CPU-second", at_least=2e6)
    report.row("readings, with 10,000 fences in 100 km square", many, "a CPU-second", at_least=2e6)
    report.row("cost of 10,000 fences against 10", few / many, "times", at_most=2)
    report.row(
        "the same in 30 km square, which they cover 1.2 times", few / crowded, "times", at_most=2
    )

    with tempfile.TemporaryDirectory() as folder, Stack(folder) as stack:
        with stack.paused("load", "notify", "api"):
            loader = measure("loader", stack.db_url)
    report.row(
        "with Postgres: a turn of 10,000 vehicles, a reading each", loader["live_turn_ms"], "ms"
    )
    report.row("with Postgres: readings in turns of 250,000", loader["backlog_rate"], "a second")
    report.row(
        "with Postgres: the first turn of 10,000 after a restart", loader["restart_ms"], "ms"
    )
    report.row(
        "most recomputed for one of 50 strays in a day's readings", loader["stray_minutes"], "min"
    )
    report.row("mean time for one stray", loader["stray_ms"], "ms")

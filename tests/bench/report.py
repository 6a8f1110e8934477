"""How benchmarks measure and what they print."""

import os
import resource
import statistics
import subprocess
from pathlib import Path

BUILD = Path(__file__).resolve().parents[2] / "build"


class Report:
    """Prints one line per figure, as it comes."""

    def row(self, what, value, unit="", *, at_least=None, at_most=None, peer=None):
        """`peer` is a name and its value in the same unit, measured in this run."""
        line = f"  {what:<62}{figure(value):>12} {unit}"
        if peer:
            name, theirs = peer
            line += f"; {name}: {figure(theirs)}, ratio {figure(value / theirs)}"
        if at_least is not None:
            line += f"; target >= {figure(at_least)}: {'met' if value >= at_least else 'MISSED'}"
        if at_most is not None:
            line += f"; target <= {figure(at_most)}: {'met' if value <= at_most else 'MISSED'}"
        print(line, flush=True)

    def profile(self, seconds_by_program, parts, part):
        """Where the CPU went, on average over so many parts."""
        shares = [(name, total / parts) for name, total in seconds_by_program.most_common()]
        listed = ", ".join(f"{name} {share:.2f}" for name, share in shares if share >= 0.005)
        print(f"    CPU-seconds for {part}: {listed}", flush=True)

    def skip(self, what, why):
        print(f"  {what}: SKIPPED, {why}", flush=True)

    def sample(self, name):
        """The path of a real recording, or None after saying that there is none."""
        if folder := os.environ.get("WAYBILL_SAMPLES"):
            return Path(folder) / name
        self.skip(name, "WAYBILL_SAMPLES is not set")
        return None


def figure(value):
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def median_of(measure, runs=3):
    return statistics.median(measure() for _ in range(runs))


def cpu_seconds(command, **options):
    """The user and system time of one run of a command, whose output is thrown away."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, **options)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

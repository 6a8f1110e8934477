"""Runs the named fuzz targets, or all, and prints a row for each."""

import argparse
import os
import re
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from fuzz.seeds import Seeds
from harness import ROOT, cpu_seconds

PROGRAM = ROOT / "build-fuzz/bin/waybill-fuzz"
FOLDER = ROOT / "build-fuzz/work"
PARSERS = ["json", "csv", "mapping", "candump", "dbc", "nmea", "gtfs-rt", "gtfs", "tfl"]
TARGETS = [*PARSERS, "parcel", "envelope", "kafka", "geojson"]


def fuzz(target, *options, **variables):
    """Starts libFuzzer on a target."""
    environment = os.environ | variables
    environment |= {"WAYBILL_FUZZ_TARGET": target, "WAYBILL_LOG": "error"}
    environment |= {"UBSAN_OPTIONS": "print_stacktrace=1"}
    command = [PROGRAM, "-max_len=8192", "-timeout=60", f"-artifact_prefix={target}-", *options]
    with (FOLDER / f"{target}.log").open("w") as log:
        return subprocess.Popen(command, cwd=FOLDER, env=environment, stderr=log)


def stop_after(child, seconds):
    """Counts CPU time, so that a busy machine does not shorten the search. Returns the count."""
    used = 0
    while used < seconds and child.poll() is None:
        used = cpu_seconds(child.pid)
        time.sleep(1)
    child.send_signal(signal.SIGUSR1)  # libFuzzer finishes its input, and exits with 0.
    child.wait()
    return used


def make_seeds():
    for target in TARGETS:
        (FOLDER / "corpus" / target).mkdir(parents=True, exist_ok=True)
    seeds = Seeds(FOLDER)
    seeds.add_fleet()
    seeds.add_transit()
    seeds.add_typed()
    if samples := os.environ.get("WAYBILL_SAMPLES"):
        seeds.add_samples(Path(samples))
    # The records that these seeds give are, once encoded, the seeds of the wire formats.
    for target in ["json", "csv", "dbc", "gtfs-rt", "tfl"]:
        fuzz(target, *FOLDER.glob(f"corpus/{target}/seed-*"), WAYBILL_FUZZ_SOW="corpus").wait()


def passes(target, seconds):
    child = fuzz(target, "-print_final_stats=1", f"corpus/{target}")
    used, status = stop_after(child, seconds), child.returncode
    log = FOLDER / f"{target}.log"
    text = log.read_text(errors="replace")
    runs, edges = (
        int([0, *re.findall(pattern, text)][-1])
        for pattern in [r"number_of_executed_units: (\d+)", r" cov: (\d+)"]
    )
    verdict = "clean" if status == 0 else f"FAILED: see {log}"
    print(f"{target:10}{runs:12,}{used:8.0f}{edges:8,}  {verdict}", flush=True)
    return status == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", help=", ".join(TARGETS))
    parser.add_argument("--seconds", type=int, default=300, help="of CPU, for each target")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="targets at a time")
    arguments = parser.parse_args()
    if unknown := set(arguments.targets) - set(TARGETS):
        parser.error(f"no target is named {min(unknown)}; there are {', '.join(TARGETS)}")

    make_seeds()
    print(f"{'target':10}{'executions':>12}{'CPU s':>8}{'edges':>8}", flush=True)
    with ThreadPoolExecutor(arguments.jobs) as pool:
        jobs = [pool.submit(passes, t, arguments.seconds) for t in arguments.targets or TARGETS]
    return 0 if all(job.result() for job in jobs) else 1


sys.exit(main())

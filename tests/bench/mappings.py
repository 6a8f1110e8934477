"""JSON and CSV records through a mapping, and their way into a parcel and back."""

import json
import random
import statistics
import subprocess
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from bench import inputs
from bench.report import BUILD

MAPPINGS = Path(__file__).resolve().parents[1] / "mappings"


def ford_records(count):
    chance = random.Random(1)
    start = datetime(2027, 1, 1, tzinfo=UTC)
    for i in range(count):
        record = {
            "vehicleId": f"FORD-{i % 500:03}",
            "timestamp": f"{start + timedelta(seconds=i):%Y-%m-%dT%H:%M:%SZ}",
            "speedMph": round(chance.uniform(0, 80), 2),
            "fuelLevelPct": round(chance.uniform(5, 100), 2),
            "engineTempF": round(chance.uniform(150, 220), 1),
            "latitude": round(chance.uniform(51, 53), 7),
            "longitude": round(chance.uniform(4, 6), 7),
            "ignitionOn": True,
        }
        yield json.dumps(record, separators=(",", ":"))


def rates(format, payload, *mapping):
    """Readings a CPU-second through each step, and through simdjson and zstd alone."""
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_text(payload)
        command = [BUILD / "tests" / "bench-mappings", format, file.name, *mapping]
        runs = [json.loads(subprocess.check_output(command)) for _ in range(3)]
    return {step: statistics.median(run[step] for run in runs) for step in runs[0]}


def python_rate(lines):
    start = time.process_time()
    for line in lines * 20:
        json.loads(line)
    return 20 * len(lines) / (time.process_time() - start)


def run(report):
    unit = "a CPU-second"
    lines = list(ford_records(2000))
    peer = ("Python's json.loads alone", python_rate(lines))
    as_lines = rates("ford", "\n".join(lines))
    label = f"{len(lines[0])}-byte Ford records"
    report.row(f"{label} as JSON Lines", as_lines["parse"], unit, peer=peer)
    report.row("  as an array", rates("ford", f"[{','.join(lines)}]")["parse"], unit, peer=peer)
    report.row("  the limit: simdjson alone", as_lines["simdjson"], unit)

    fleet = rates("ford", inputs.rounds(inputs.ford_one_each(10_000), 1).decode())
    for step in "pack", "unpack":
        report.row(f"A reading of each of 10,000 vehicles: {step}", fleet[step], unit)
    if drive := report.sample("traces/obd2-gnss-drive.csv"):
        rows = rates("csv", drive.read_text(), MAPPINGS / "obd2-gnss-drive.toml")
        report.row("CSV rows of a real drive", rows["parse"], unit)

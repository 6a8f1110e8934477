"""JSON and CSV records through a mapping, in the parser alone."""

import json
import random
import subprocess
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from bench.report import BUILD, median_of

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


def rate(*arguments):
    command = [BUILD / "tests" / "bench-mappings", *arguments]
    return median_of(lambda: float(subprocess.check_output(command)))


def python_rate(lines):
    start = time.process_time()
    for line in lines * 20:
        json.loads(line)
    return 20 * len(lines) / (time.process_time() - start)


def run(report):
    lines = list(ford_records(2000))
    peer = ("Python's json.loads alone", python_rate(lines))
    with tempfile.NamedTemporaryFile() as file:
        for what, text in [("JSON Lines", "\n".join(lines)), ("an array", f"[{','.join(lines)}]")]:
            Path(file.name).write_text(text)
            label = f"{len(text) // len(lines)}-byte Ford records as {what}"
            report.row(label, rate("ford", file.name), "a CPU-second", peer=peer)
    if drive := report.sample("traces/obd2-gnss-drive.csv"):
        rows = rate("csv", drive, MAPPINGS / "obd2-gnss-drive.toml")
        report.row("CSV rows of a real drive", rows, "a CPU-second")

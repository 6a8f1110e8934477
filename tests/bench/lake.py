"""What a lake build costs as history and new data grow. The archive's export is left out."""

import resource
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from harness.lake import MadeUpArchive, lake_python

START = datetime(2026, 3, 1, tzinfo=UTC)
VEHICLES = 100
PER_HOUR = VEHICLES * 360


def readings(first_hour, hours):
    """Of each vehicle, one every ten seconds."""
    for step in range(first_hour * 360, (first_hour + hours) * 360):
        at = (START + timedelta(seconds=step * 10)).isoformat()
        usual = {"kind": "reading", "measured_at": at, "accepted_at": at, "received_at": at}
        for vehicle in range(VEHICLES):
            place = {"latitude": 52 + step % 997 / 1e4, "longitude": 5 + vehicle / 100}
            yield usual | place | {"vehicle_id": f"V{vehicle}", "speed_kph": step % 90}


def run(report):
    lake_python()
    with TemporaryDirectory() as folder:
        archive, hour = MadeUpArchive(folder), 0

        def build(hours):
            nonlocal hour
            archive.add(readings(hour, hours))
            before = resource.getrusage(resource.RUSAGE_CHILDREN)
            archive.build(Path(folder) / "lake")
            after = resource.getrusage(resource.RUSAGE_CHILDREN)
            what = f"{hours * PER_HOUR:,} new readings after {hour * PER_HOUR:,}"
            report.row(what, sum(after[:2]) - sum(before[:2]), "CPU s")
            hour += hours

        for hours in 6, 1, 60, 1, 6, 0:
            build(hours)
        peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
        report.row("peak memory", peak / 1024, "MiB")

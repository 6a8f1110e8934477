"""Disk per reading in Postgres, Kafka and the archive, for a simulated fleet with raw copies on."""

import tempfile
from pathlib import Path

from harness import Gateway, Stack, wait_until
from harness import run as run_program

VEHICLES = 100
SECONDS = 3_000
READINGS = VEHICLES * SECONDS
TABLES = "SELECT sum(pg_total_relation_size(name::regclass))::float8 FROM reading_partitions"


def run(report):
    with tempfile.TemporaryDirectory() as folder, Stack(Path(folder) / "stack") as stack:
        van = Gateway(stack, Path(folder) / "van", sources=[])
        drive = ["--vehicles", VEHICLES, "--duration", SECONDS, "--fast"]
        run_program("waybill-sim", "fleet", *drive, "--gateway", van.folder)
        wait_until(lambda: stack.value("SELECT count(*) FROM readings") == READINGS)
        stack.waybill("archive", "list")
        report.row("Postgres, with its index", stack.value(TABLES) / READINGS, "B/reading")
        for what, files in ("Kafka", "kafka/**/waybill.*/*.log"), ("Archive", "archive/raw/*/*/*"):
            size = sum(file.stat().st_size for file in stack.folder.glob(files))
            report.row(what, size / READINGS, "B/reading")

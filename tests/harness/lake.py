"""Reading a lake, and building one from records that no gateway could be made to send."""

import json
import uuid
from datetime import UTC, datetime
from pathlib import Path

import duckdb

from harness.network import free_port
from harness.programs import BIN, Process, run

PROJECT = BIN.parent / "share" / "waybill" / "lake"
ENVIRONMENT = BIN.parent / "lake-environment"
MARTS = [
    "mart_line_performance",
    "mart_stop_arrivals",
    "mart_disruption_events",
    "mart_vehicle_daily",
]
BUILD_TIMEOUT = 900

# Stands in for `waybill archive`, on a folder of JSON Lines files that is given as its --config.
ARCHIVE_COMMAND = """#!/bin/sh
if [ "$2" = list ]; then ls "$6" | grep -vxFf "$4"; exit 0; fi
cd "$7" && xargs cat <"$5" && ! xargs grep -qx '{}' <"$5"
"""


def query(lake, sql, params=None):
    """The rows, as dicts, that an analyst would get."""
    with duckdb.connect(lake / "lake.duckdb", read_only=True) as database:
        database.execute("SET TimeZone = 'UTC'")
        cursor = database.execute(sql, params)
        names = [column[0] for column in cursor.description]
        return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]


def marts(lake):
    return {name: query(lake, f"FROM {name} ORDER BY ALL") for name in MARTS}


def lineage(lake):
    return [json.loads(line) for line in (lake / "lineage.jsonl").read_text().splitlines()]


def lake_python():
    """Sets the environment up if need be, by a build of an empty archive with no servers."""
    if not any(ENVIRONMENT.glob("*/ready")):
        (ENVIRONMENT / "empty" / "archive").mkdir(parents=True, exist_ok=True)
        config = ENVIRONMENT / "empty" / "waybill.toml"
        config.write_text(
            f'postgres.url = "host={config.parent}"\nkafka.brokers = "127.0.0.1:{free_port()}"\n'
            'archive.location = "archive"\nlake.environment = ".."\n'
        )
        run("waybill", "lake", "build", "--config", config, timeout=BUILD_TIMEOUT)
    return max(ENVIRONMENT.glob("*/ready"), key=lambda file: file.stat().st_mtime).parent


class MadeUpArchive:
    """An archive of exported records, and the lake's Python package run on it."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.objects = self.folder / "objects"
        self.objects.mkdir(parents=True)
        self.program = self.folder / "waybill"
        self.program.write_text(ARCHIVE_COMMAND)
        self.program.chmod(0o755)

    def add(self, records):
        """Adds an object. An empty record makes it a damaged one."""
        name = f"{len(list(self.objects.iterdir())):06}"
        now = datetime.now(UTC)
        usual = {"source": "s", "gateway": "g", "accepted_at": now, "received_at": now}
        with (self.objects / name).open("w") as file:
            for record in records:
                print(json.dumps(record and usual | record, default=datetime.isoformat), file=file)
        return self.objects / name

    def start(self, lake, **settings):
        job = {
            "run_id": str(uuid.uuid4()),
            "version": "0",
            "program": self.program,
            "config": self.objects,
            "archive": self.objects,
            "folder": lake,
            "result_file": lake / "result.json",
            "full_refresh": False,
            "accept": False,
            "memory_bytes": 2 << 30,
            "max_wait_s": 3600,
            "modes": ["bus"],
            "lines": {},
            "feed_freshness_s": None,
            "freshness_s": {},
            "owners": {},
            "lineage_file": lake / "lineage.jsonl",
            "lineage_namespace": "waybill",
            "lineage_url": "",
            "lineage_token": "",
        } | settings
        home = lake_python()
        command = [home / "bin/python", "-X", f"pycache_prefix={home}/bytecode"]
        job = {"WAYBILL_LAKE_JOB": json.dumps(job, default=str)}
        log = self.folder / "build.log"
        return Process(*command, "-m", "waybill_lake", log=log, env=job, cwd=PROJECT)

    def build(self, lake, status=0, **settings):
        """Returns the failed checks, as a count for each name and subject."""
        with self.start(lake, **settings) as process:
            assert process.wait(BUILD_TIMEOUT) == status, process.log()
        outcome = json.loads((lake / "result.json").read_text())
        assert outcome["error"] is None
        return {
            (c["name"], c["subject"]): c["failures"] for c in outcome["checks"] if c["failures"]
        }

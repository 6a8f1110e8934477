"""A replay into an empty database, beside the live ingest of the same readings."""

import shutil
import tempfile
import time
from pathlib import Path

from bench.pipeline import READINGS, throughput
from harness import Gateway, Stack

ROUNDS = 3


def run(report):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)  # Postgres runs as another user when we are root.
        stack = Stack(Path(folder) / "stack")
        with stack, Gateway(stack, Path(folder) / "van", extra="[uplink]\ninterval = 0") as van:
            # Both figures start on a cold Kafka, whose code is compiled as it runs.
            live = ROUNDS / sum(1 / throughput(stack, van, 100, []) for _ in range(ROUNDS))
        size = sum(file.stat().st_size for file in stack.folder.glob("archive/raw/*/*/*"))
        for server in ("postgres", "kafka"):
            shutil.rmtree(stack.folder / server)
        with stack:
            started = time.monotonic()
            stack.waybill("replay")
            rate = ROUNDS * READINGS / (time.monotonic() - started)
            assert stack.value("SELECT count(*) FROM api.readings") == ROUNDS * READINGS
    report.row("archive to Postgres", rate, "readings/s", at_least=live, peer=("live", live))
    report.row("the archive, with raw payloads", size / ROUNDS / READINGS, "bytes a reading")

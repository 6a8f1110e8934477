"""Feeding a real stack, and building its lake."""

import json
import os
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from types import SimpleNamespace

from harness.lake import BUILD_TIMEOUT, ENVIRONMENT, marts
from harness.programs import run
from harness.waiting import wait_until

SAMPLES = os.environ.get("WAYBILL_SAMPLES")
FEEDS = {
    "arrivals": ("tfl-arrivals", "tfl/arrivals-*"),
    "status": ("tfl-status", "tfl/status-tube.json"),
    "stops": ("tfl-stops", "tfl/stoppoint*"),
    "auckland": ("gtfs-rt", "gtfs-rt/auckland/*.pb"),
    "ovapi": ("gtfs-rt", "gtfs-rt/ovapi-nl/*.pb"),
    "mbta-alerts": ("gtfs-rt", "gtfs-rt/mbta/alerts.pb"),
    "own-status": ("tfl-status", None),
    "own-arrivals": ("tfl-arrivals", None),
    "ford": ("ford", None),
}
TOKEN = "lineage-secret"


def recordings(source):
    pattern = FEEDS[source][1]
    files = sorted(Path(SAMPLES).glob(pattern)) if SAMPLES and pattern else []
    return [file.read_bytes() for file in files]


class Collector(BaseHTTPRequestHandler):
    def do_POST(self):
        event = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.received.append((self.headers["Authorization"], event))
        self.send_response(201)
        self.end_headers()

    def log_message(self, *_):
        pass


class Site:
    """A stack of its own, as a lake takes in the whole archive, and one gateway."""

    def __init__(self, stack, gateway, lineage_url):
        self.stack, self.gateway, self.lineage_url = stack, gateway, lineage_url
        self.lake = stack.folder / "lake"

    def send(self, source, *payloads):
        for payload in payloads:
            assert self.gateway.post(source, payload).status == 202
        wait_until(lambda: self.gateway.status()["backlog"]["records"] == 0)

    def let_a_second_pass(self):
        """That is the shortest freshness limit."""
        start = datetime.now(UTC)
        wait_until(lambda: datetime.now(UTC) - start > timedelta(seconds=1))

    def configure(self, more="", **keys):
        """A waybill.toml with these keys in [lake]. A slow machine must not make a feed stale."""
        keys = {"environment": ENVIRONMENT, "feed_freshness": "1h"} | keys
        keys |= {"lineage.url": self.lineage_url, "lineage.token_env": "LINEAGE_TOKEN"}
        config = self.stack.folder / "with-lake.toml"
        table = "\n".join(f"{key} = {json.dumps(str(value))}" for key, value in keys.items())
        config.write_text(f"{self.stack.config.read_text()}\n[lake]\n{table}\n{more}\n")
        return {"WAYBILL_CONFIG": config, "LINEAGE_TOKEN": TOKEN}

    def build(self, *args, status=0, more="", **keys):
        env = self.configure(more, **keys)
        done = run("waybill", "lake", "build", *args, env=env, status=status, timeout=BUILD_TIMEOUT)
        (row,) = self.stack.sql("SELECT * FROM api.lake_runs ORDER BY started_at DESC LIMIT 1")
        checks = self.stack.sql("SELECT * FROM api.lake_checks WHERE run_id = %s", [row["id"]])
        failed = {check["name"]: check["detail"] for check in checks if not check["passed"]}
        return SimpleNamespace(
            **row, log=done.stderr, checks=checks, failed=failed, marts=marts(self.lake)
        )

    def alerts(self):
        found = self.stack.sql("SELECT type, subject FROM alerts WHERE type LIKE 'lake%'")
        return sorted(tuple(alert.values()) for alert in found)

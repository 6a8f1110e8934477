"""Every command, route and page, on a small database, a usual one and one ten times that.

The usual one has 10,000 vehicles with a reading each and one with 86,400; 1,000 gateways with
50,000 runs; 1,000 geofences; 20,000 each of events, trips, alerts and dead letters; 50,000
delay windows; and 2,000 objects in the archive.
WAYBILL_BENCH_SIZES picks among the sizes, as in "small,usual".
"""

import json
import os
import re
import tempfile
import time
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from pathlib import Path

from bench.commands_served import FENCE, graphql, milliseconds, pages, routes, typical, unattended
from bench.report import figure
from harness import ROOT, Gateway, Process, Stack, ford_payload, free_port, http, wait_until
from harness.drives import QUICK_UPLINK
from harness.transit import wait_until_windowed

SIZES = {"small": 1, "usual": 100, "tenfold": 1000}
CONFIG = '[notify]\nsilent_after = "8s"\n[archive]\ninterval = "1s"'
# These do not end by themselves, and have rows of their own; `lake build` is in bench.lake.
TIMED_ELSEWHERE = {"up", "run", "graphql", "lake build"}
READ_ONLY = [
    "setup",
    "status",
    "audit --json",
    "gateway list",
    "geofence list",
    "geofence list --json",
    "dlq list",
    "dlq list --all",
    "dlq list --all --gateway box-1",
    "dlq show 1",
    "archive list",
    "archive verify",
    "archive export",
    "archive export --records",
    "tail --no-follow",
    "lake deadline --since 2000-01-01T00:00:00Z",
]


def fill(stack, n):
    """History by SQL; and through a gateway, what the archive, Kafka and rebuilds need."""
    stack.sql(Path(__file__).with_suffix(".sql").read_text().replace("$n", str(n)))
    formats = {"ford": "ford", "bmw": "bmw", "waits": "tfl-arrivals"}
    sources = [{"name": name, "format": of, "listen": True} for name, of in formats.items()]
    now = datetime.now(UTC)
    with Gateway(stack, stack.folder / "van", sources, extra=QUICK_UPLINK) as van:
        heartbeat = wait_until(lambda: stack.waybill("archive", "list").stdout.split())[0]
        for minute in range(1, 20 * n):
            at = now - timedelta(minutes=minute)
            copy = stack.folder / f"archive/raw/{at:%F/%H/%H%M%S}.000-{heartbeat.split('-')[-1]}"
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.hardlink_to(stack.folder / "archive" / heartbeat)
        for second in range(0, 100, 10):
            body = [ford_payload(f"car-{i}", second + s) for i in range(n) for s in range(10)]
            assert van.post("ford", body).status == 202
        for _ in range(10):
            assert van.post("bmw", [ford_payload(f"bad-{i}") for i in range(n)]).status == 202
        wait = {"lineId": "L", "naptanId": "S", "vehicleId": "1", "timeToStation": 60}
        times = [(now - timedelta(minutes=5 * i)).isoformat() for i in range(n)]
        assert van.post("waits", [wait | {"timestamp": at} for at in times]).status == 202
        wait_until_windowed(stack, van)
    stack.wait_until_loaded()
    stack.sql("UPDATE vehicles SET source = 'city' WHERE vehicle_id LIKE 'van-%9'")
    stack.sql("UPDATE tracks SET source = 'city' WHERE vehicle_id LIKE 'van-%9'")
    stack.sql("VACUUM ANALYZE")


def verbs(stack, *words):
    """Each command that `--help` lists."""
    listed = stack.waybill(*words, "--help").stdout.partition("Subcommands:")[2]
    names = re.findall(r"^  (\S+)", listed, re.M)
    return [verb for name in names for verb in verbs(stack, *words, name)] or [" ".join(words)]


def commands(stack, n):
    folder = Path(tempfile.mkdtemp(dir=stack.folder))
    (folder / "many.csv").write_text("name,vehicles\n" + "".join(f"n{i},v\n" for i in range(n)))
    fences = [FENCE | {"properties": {"name": f"f{i}", "radius_m": 9}} for i in range(10 * n)]
    (folder / "many.json").write_text(json.dumps({"type": "FeatureCollection", "features": fences}))
    (folder / "ford.toml").write_bytes((ROOT / "shared/formats/mappings/ford.toml").read_bytes())
    changing = [
        "gateway add one --out one",
        "gateway add --csv many.csv --out many",
        "gateway set one --vehicles v",
        "gateway revoke one",
        "dlq replay --source old",
        "dlq replay --source bmw --mapping ford.toml",
        "replay",
        "rebuild --vehicles van-0",
        "rebuild --vehicles van-*00",
        "rebuild windows --source waits",
        "geofence add many.json",
        "geofence remove f1",
    ]
    for verb in set(verbs(stack)) - TIMED_ELSEWHERE:
        assert any(line.startswith(verb) for line in READ_ONLY + changing), f"{verb} is not timed"
    for lines, measure in (READ_ONLY, typical), (changing, milliseconds):
        for line in lines:
            yield line, measure(lambda line=line: stack.waybill(*line.split(), cwd=folder))


def retention(stack, _):
    """One round that finds nothing old, and one that takes all but the last hour's arrivals."""
    config, port = stack.folder / "retention.toml", free_port()
    command = "waybill", "run", "retention", "--config", config, "--metrics", port

    def one_round():
        with Process(*command, log=stack.folder / "retention.log") as stage:
            while 'what="readings"' not in http("GET", f"http://127.0.0.1:{port}/metrics").text:
                assert stage.is_running() and "trying again" not in stage.log(), stage.log()
                time.sleep(0.01)

    for what, keep in ("nothing", "400d"), ("nearly all", "1h"):
        table = f'[postgres]\nretention = "{keep}"\n'
        config.write_text(stack.config.read_text().replace("[postgres]\n", table))
        yield f"run retention, deleting {what}", milliseconds(one_round)


def sweep(n):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)  # Postgres runs as another user when we are root.
        began = time.perf_counter()
        with Stack(Path(folder) / "stack", config=CONFIG) as stack:
            yield "up, in a new folder", (time.perf_counter() - began) * 1000
            fill(stack, n)
            for part in routes, graphql, pages, unattended, commands, retention:
                yield from part(stack, n)


def run(report):
    sizes = os.environ.get("WAYBILL_BENCH_SIZES", ",".join(SIZES)).split(",")
    figures = defaultdict(list)
    for size in sizes:
        for what, taken in sweep(SIZES[size]):
            figures[what].append(taken)
    for what, (*smaller, largest) in figures.items():
        others = "".join(f"; {s} {figure(ms)}" for s, ms in zip(sizes, smaller, strict=False))
        report.row(what, largest, f"ms {sizes[-1]}{others}")

"""The agent: processor time per reading, memory, flash writes and bytes on the link."""

import json
import os
import random
import re
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from bench.limits import bare_commits, json_with_zstd
from bench.mappings import rates
from bench.peers import fluent_bit_cpu_seconds
from bench.report import BUILD, median_of
from harness import (
    ROOT,
    Gateway,
    Process,
    Stack,
    cpu_seconds,
    free_port,
    http,
    to_toml,
    unique,
    wait_until,
)
from harness import run as run_program

READINGS = 500_000
TRACE_ROWS = 2_843
DAY = 86_400
MAPPING = ROOT / "tests/mappings/obd2-gnss-drive.toml"
PACKET_HEADER_BYTES = 52  # IPv4, and TCP with timestamps.


def ford_lines(count):
    """About 180 bytes each, from 100 vehicles whose values wander."""
    chance = random.Random(1)
    for n in range(count):
        second, vehicle = divmod(n, 100)
        record = {
            "vehicleId": f"FORD-{vehicle:03}",
            "timestamp": f"2026-01-01T{second // 3600:02}:{second // 60 % 60:02}:{second % 60:02}Z",
            "speedMph": round(40 + chance.uniform(-5, 5), 1),
            "fuelLevelPct": round(90 - second / 100, 1),
            "engineTempF": 194 + chance.randrange(3),
            "latitude": round(52 + vehicle / 100 + second / 1e4 + chance.random() / 1e5, 6),
            "longitude": round(5 + vehicle / 100 + second / 1e4 + chance.random() / 1e5, 6),
            "ignitionOn": True,
        }
        yield json.dumps(record, separators=(",", ":")) + "\n"


@contextmanager
def offline_agent(*sources):
    """A real agent with no broker to reach, and a function that gives its status."""
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder) / "edge.toml"
        head = f'gateway = "bench"\n[broker]\nurl = "mqtt://127.0.0.1:{free_port()}"\n'
        config.write_text(head + "".join(f"[[source]]\n{to_toml(source)}" for source in sources))

        def status():
            return json.loads(
                run_program("waybill-edge", "status", "--json", "--config", config).stdout
            )

        with Process("waybill-edge", "run", "--config", config, log=f"{folder}/log") as agent:
            wait_until(status)
            yield agent, status


def peak_mb(agent):
    text = Path(f"/proc/{agent.pid}/status").read_text()
    return int(text.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def by_file(path, peaks):
    with offline_agent({"name": "ford", "format": "ford", "file": str(path)}) as (agent, status):
        wait_until(lambda: status()["backlog"]["records"] == READINGS)
        peaks.append(peak_mb(agent))
        return READINGS / cpu_seconds(agent.pid)


def by_http(lines, per_post):
    address = f"127.0.0.1:{free_port()}"
    with offline_agent({"name": "ford", "format": "ford", "listen": address}) as (agent, _):
        for at in range(0, len(lines), per_post):
            body = "".join(lines[at : at + per_post])
            assert http("POST", f"http://{address}/sources/ford", body).status == 202
        return len(lines) / cpu_seconds(agent.pid)


def drive(trace, interval, seconds, folder=None, mapping=MAPPING):
    command = [BUILD / "tests/bench-edge", trace, mapping, interval, str(seconds)]
    env = os.environ | {"WAYBILL_LOG": "warn"} | ({"TMPDIR": folder} if folder else {})
    return json.loads(subprocess.check_output(command, env=env))


def taking_in(report):
    lines = list(ford_lines(READINGS))
    unit = "readings/CPU-s"
    with tempfile.NamedTemporaryFile("w", suffix=".jsonl") as file:
        file.writelines(lines)
        file.flush()
        peaks = []
        speed = median_of(lambda: by_file(file.name, peaks))
        if shutil.which("fluent-bit"):
            peer = "Fluent Bit", READINGS / median_of(lambda: fluent_bit_cpu_seconds(file.name))
        else:
            peer = report.skip("Fluent Bit", "it is not on the PATH")
    report.row("JSON from a file to the synced buffer, raw copies on", speed, unit, peer=peer)
    alone = rates("ford", "".join(lines[:1500]))
    limit = 1 / (1 / alone["simdjson"] + 1 / alone["zstd"])
    report.row("  the limit: simdjson and zstd alone, with no disk", limit, unit)
    report.row("  peak resident memory", max(peaks), "MB", at_most=20)
    report.row("JSON by HTTP, 1,000 a request", median_of(lambda: by_http(lines, 1000)), unit)
    report.row("JSON by HTTP, one a request and connection", by_http(lines[:2000], 1), unit)
    report.row("  the limit: one bare SQLite commit each", bare_commits().a_cpu_second, unit)


def shipping(report, stack, trace, mapping, what):
    options = "--format", "csv", "--vehicle", "van-1", "--mapping", mapping
    as_json = run_program("waybill-edge", "normalize", *options, trace).stdout.splitlines()

    def row(label, interval, rows_each, target):
        size = drive(trace, interval, TRACE_ROWS, mapping=mapping)["sent"] / TRACE_ROWS
        peer = "JSON with zstd", json_with_zstd(as_json, rows_each)
        report.row(f"{what}: {label}", size, "B/reading", at_most=target, peer=peer)

    row("shipped from a backlog", "offline", TRACE_ROWS, 5)
    row("shipped at a 60 s interval", "60s", 60, 10)
    month = on_the_wire(stack, trace, mapping) * 260 * 3600 / 1e6
    report.row(f"{what}: 260 h at 30 s, on the wire", month, "MB", at_most=25)


def wire_bytes(stack, agent):
    """Both ways on the agent's connection to the broker, by the kernel's counts."""
    command = ["ss", "-tinpHO", "dst", f"127.0.0.1:{stack.ports['mosquitto']}"]
    sockets = subprocess.check_output(command, text=True).splitlines()
    counts = dict(re.findall(r"(\w+):(\d+)", next(s for s in sockets if f"pid={agent.pid}," in s)))
    packets = int(counts["segs_out"]) + int(counts["segs_in"])
    return int(counts["bytes_sent"]) + int(counts["bytes_received"]) + packets * PACKET_HEADER_BYTES


def on_the_wire(stack, trace, mapping):
    """Bytes a second of driving, with the waits between shipments of 30 s cut short."""
    header, *rows = trace.read_text().splitlines(keepends=True)
    source = {"name": "vehicle", "format": "csv", "mapping": str(mapping), "listen": True}
    source |= {"vehicle": "van-1", "raw": False}
    with (
        tempfile.TemporaryDirectory() as home,
        Gateway(stack, home, [source], name=unique("v"), extra="[uplink]\ninterval = 0") as van,
    ):
        wait_until(lambda: van.status()["link"]["receipts"])
        before = wire_bytes(stack, van.process)
        for at in range(0, len(rows), 30):
            assert van.post("vehicle", header + "".join(rows[at : at + 30])).status == 202
            time.sleep(0.1)  # Long enough for the receipt, and for TCP's delayed acknowledgement.
        wait_until(lambda: van.status()["backlog"]["records"] == 0)
        return (wire_bytes(stack, van.process) - before) / len(rows)


def in_a_vehicle(report, stack, folder):
    """Peak memory of an agent that fuses a log of OBD-II and GNSS frames and ships it over TLS."""
    source = {
        "name": "bus",
        "format": "candump",
        "file": str(folder / "drive.log"),
        "dbc": str(folder / "canmod-gps.dbc"),
        "mapping": str(ROOT / "tests/mappings/canmod-gps.toml"),
    }
    with tempfile.TemporaryDirectory() as home, Gateway(stack, home, [source]) as van:
        stack.readings(van.name, 2390)
        report.row("Peak memory with CAN, GNSS and TLS", peak_mb(van.process), "MB", at_most=20)


def storing(report, trace):
    for what, interval in (
        ("a 1 s interval", "1s"),
        ("a 30 s interval", "30s"),
        ("no link", "offline"),
    ):
        figures = drive(trace, interval, TRACE_ROWS)
        for layer, key in ("the file system", "written"), ("the device", "flushed"):
            size = figures[key] / TRACE_ROWS / 1e3
            report.row(f"Written to {layer} with {what}", size, "KB/commit", at_most=6)
    report.row("  the limit: one bare SQLite commit", bare_commits().device_kb, "KB/commit")

    # In memory, since only the size counts here and each day takes 86,400 commits.
    days = int(os.environ.get("WAYBILL_OUTAGE_DAYS", "1"))
    outage = drive(trace, "offline", days * DAY, "/dev/shm")
    size, limit = outage["on_disk"] / 1e6, 50 if days == 30 else None
    report.row(f"On disk after {days * 24} hours offline at 1 Hz", size, "MB", at_most=limit)
    report.row("  peak resident memory, draining included", outage["peak_kb"] / 1e3, "MB")


def run(report):
    taking_in(report)
    if not (trace := report.sample("traces/obd2-gnss-drive.csv")):
        return
    storing(report, trace)
    with tempfile.TemporaryDirectory() as home, Stack(Path(home) / "stack") as stack:
        plain = Path(home) / "plain.toml"
        plain.write_text(MAPPING.read_text().partition("[extra]")[0])
        shipping(report, stack, trace, MAPPING, "All seven columns")
        shipping(report, stack, trace, plain, "Catalogue signals only")
        in_a_vehicle(report, stack, report.sample("can/obd2-gnss"))

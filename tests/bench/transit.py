"""Decoding GTFS-Realtime, loading a country's schedule, and the window stage."""

import os
import statistics
import subprocess
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from queue import Queue
from tempfile import TemporaryDirectory
from threading import Thread
from timeit import timeit

from bench.report import BUILD, median_of
from harness import BIN, Gateway, Stack, wait_until
from harness.transit import (
    TOPIC,
    SimulatedFeed,
    measurements,
    publish,
    unix,
    wait_until_windowed,
)

LINES = 1000
START = unix("2026-03-02T08:00:00Z")


def decoding(report, what, file, ratio=None):
    output = subprocess.check_output([BUILD / "tests" / "bench-transit", file], text=True)
    seconds, delays = map(float, output.split())
    payload = file.read_bytes()
    assert delays == len(measurements(payload))
    python = median_of(lambda: timeit(lambda: measurements(payload), number=1), runs=15)
    peer = ("Python's protobuf bindings", 1 / python)
    target = ratio / python if ratio else None
    report.row(f"Decoding {what}", 1 / seconds, "snapshots/s", peer=peer, at_least=target)


def loading(report, gtfs, snapshot):
    command = [BIN / "waybill-edge", "normalize", "--format", "gtfs-rt", "--gtfs", gtfs, snapshot]
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    assert status == 0
    what = f"Loading {LINES * 25_200:,} stop times"
    report.row(what, usage.ru_utime + usage.ru_stime, "CPU s")
    report.row(f"{what}, peak memory", usage.ru_maxrss / 1024, "MB")


def poll_to_window(report, stack, folder, gtfs, snapshots):
    """Serves one snapshot to each poll, and times the change of its window."""
    unsent, polled = list(snapshots), Queue()

    class Feed(BaseHTTPRequestHandler):
        def do_GET(self):
            polled.put(time.monotonic())
            self.send_response(200 if unsent else 304)
            self.end_headers()
            self.wfile.write(unsent.pop(0) if unsent else b"")

        def log_message(self, *_):
            pass

    def changed_in():
        return stack.value("SELECT max(changed_in) FROM api.window_changes")

    with HTTPServer(("127.0.0.1", 0), Feed) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/"
        source = {"name": "live", "format": "gtfs-rt", "poll": url, "interval": "3s", "gtfs": gtfs}
        delays = []
        with Gateway(stack, folder, [source]):
            for _ in snapshots:
                before = changed_in()
                start = polled.get(timeout=120)
                while changed_in() == before:
                    assert time.monotonic() < start + 60
                    time.sleep(0.01)
                delays.append(time.monotonic() - start)
        server.shutdown()
    what = f"A country's snapshot of {len(snapshots[0]) / 1e6:.1f} MB, poll to windows"
    report.row(what, statistics.median(delays), "s", at_most=2)
    report.row(f"{what}, slowest", max(delays), "s", at_most=2)


def catching_up(report, stack, folder, gtfs, snapshots):
    """Captures what unpack publishes for the snapshots, and times the stage on that."""
    source = {"name": "backlog", "format": "gtfs-rt", "listen": True, "gtfs": gtfs, "raw": False}
    with Gateway(stack, folder, [source]) as agent:
        for snapshot in snapshots:
            assert agent.post("backlog", snapshot).status == 202
        wait_until_windowed(stack, agent)
    values = [message.value() for message in stack.read_topic(TOPIC, "backlog")]
    count = sum(not one.cancelled for snapshot in snapshots for one in measurements(snapshot))
    step = 60 * len(snapshots) / len(values)

    def rate():
        stack.sql("TRUNCATE delay_windows, window_inputs, transit_windows, trip_delays")
        read = "SELECT sum(next_offset) FROM api.stage_lag WHERE stage = 'window'"
        end = stack.value(read) + len(values)
        start = time.monotonic()
        publish(stack, [("backlog", v, START + step * i) for i, v in enumerate(values)])
        wait_until(lambda: stack.value(read) >= end)
        return count / (time.monotonic() - start)

    what = f"Window stage, {len(snapshots)} snapshots of a country"
    report.row(what, median_of(rate), "measurements/s", at_least=50_000)


def run(report):
    if file := report.sample("gtfs-rt/ovapi-nl/tripUpdates-20141130.pb"):
        decoding(report, "OVapi's snapshot", file, ratio=5)
    with TemporaryDirectory() as name:
        folder = Path(name)
        gtfs, snapshot = folder / "gtfs.zip", folder / "snapshot.pb"
        subprocess.check_call(
            [BIN / "waybill-sim", "transit", f"--lines={LINES}", "--write-gtfs", gtfs]
        )
        with SimulatedFeed("--lines", LINES, "--faults", 0, log=folder / "log") as sim:
            snapshot.write_bytes(sim.get("/trip-updates.pb", START))
            loading(report, gtfs, snapshot)
            snapshots = [sim.get("/trip-updates.pb", START + 60 * i) for i in range(40)]
        decoding(report, "a simulated country", snapshot)
        with Stack(folder / "stack") as stack:
            poll_to_window(report, stack, folder / "live", gtfs, snapshots[:5])
            catching_up(report, stack, folder / "backlog", gtfs, snapshots)

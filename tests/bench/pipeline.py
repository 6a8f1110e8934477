"""The whole pipeline, from a real agent to Postgres."""

import json
import queue
import random
import statistics
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import psycopg

from bench.peers import python_baseline
from bench.report import median_of
from bench.usage import cpu_by_program
from harness import Gateway, Stack, http, unique

READINGS = 500_000
LINES_PER_POST = 10_000
START = datetime.now(UTC).replace(microsecond=0) - timedelta(days=3)


def lines(vehicles, first, count):
    """Ford payloads: each vehicle in turn, ten times a second."""
    text, last_step = [], None
    for number in range(first, first + count):
        step, index = divmod(number, len(vehicles))
        if step != last_step:
            last_step = step
            signals = json.dumps(
                {
                    "timestamp": (START + timedelta(seconds=step / 10)).isoformat(),
                    "speedMph": round(40 + abs(step % 200 - 100) / 100, 2),
                    "fuelLevelPct": round(80 - step % 5000 / 100, 2),
                    "engineTempF": 190 + step % 7,
                    "longitude": round(5 + step * 2e-5, 7),
                    "ignitionOn": True,
                }
            )[1:]
        latitude = 52 + step * 1e-6 + index * 1e-5
        text.append(f'{{"vehicleId": "{vehicles[index]}", "latitude": {latitude:.7f}, {signals}\n')
    return "".join(text).encode()


def fleet(size):
    prefix = unique("V")
    return [f"{prefix}-{number}" for number in range(size)]


def post(van, body):
    status = van.post("ford", body).status
    assert status == 202, status


def wait_for(stack, query, params):
    deadline = time.monotonic() + 120
    while not stack.value(query, params):
        assert time.monotonic() < deadline, query
        time.sleep(0.02)


def workload(size):
    """The vehicles, the requests' bodies, and the time of each vehicle's last reading."""
    vehicles = fleet(size)
    bodies = [lines(vehicles, n, LINES_PER_POST) for n in range(0, READINGS, LINES_PER_POST)]
    return vehicles, bodies, START + timedelta(seconds=(READINGS // size - 1) / 10)


def python_throughput(stack, url, size):
    vehicles, bodies, last = workload(size)
    started = time.monotonic()
    for body in bodies:
        assert http("POST", url, body).status == 202
    arrived = "SELECT true FROM python_readings WHERE vehicle_id = %s AND measured_at = %s"
    wait_for(stack, arrived, [vehicles[-1], last])
    return READINGS / (time.monotonic() - started)


def throughput(stack, van, size, profiles):
    vehicles, bodies, last = workload(size)
    programs = stack.pids() | {"agent": van.process.pid}
    used, started = cpu_by_program(programs), time.monotonic()
    for body in bodies:
        post(van, body)
    # Counting the rows meanwhile would take a core from the pipeline.
    wait_for(stack, "SELECT newest = %s FROM tracks WHERE vehicle_id = %s", [last, vehicles[-1]])
    done = "SELECT count(*) = %s FROM tracks WHERE vehicle_id LIKE %s AND newest = %s"
    pattern = vehicles[0][:-1] + "%"
    wait_for(stack, done, [size, pattern, last])
    rate = READINGS / (time.monotonic() - started)
    profiles.append(cpu_by_program(programs) - used)
    stored = stack.value("SELECT count(*) FROM api.readings WHERE vehicle_id LIKE %s", [pattern])
    assert stored == READINGS, stored
    return rate


def delays(stack, van, seconds=10, posts_per_second=50, size=200):
    """From the start of each POST until its last reading can be read, in milliseconds."""
    vehicles = fleet(size)
    bodies = [lines(vehicles, n * size, size) for n in range(seconds * posts_per_second)]
    sent, seen = [], []

    def feed():
        started = time.monotonic()
        for index, body in enumerate(bodies):
            time.sleep(max(0, started + index / posts_per_second - time.monotonic()))
            sent.append(time.monotonic())
            post(van, body)

    feeder = threading.Thread(target=feed)
    feeder.start()
    slowest = """SELECT min(newest) FROM tracks WHERE source = 'ford' AND vehicle_id = ANY(%s)
                 HAVING count(*) = 8"""
    deadline = time.monotonic() + seconds + 60
    while len(seen) < len(bodies) and time.monotonic() < deadline:
        time.sleep(0.004)
        if newest := stack.value(slowest, [vehicles[-8:]]):
            loaded = round((newest - START).total_seconds() * 10) + 1
            seen += [time.monotonic()] * (loaded - len(seen))
    feeder.join()
    return [1000 * (after - before) for before, after in zip(sent, seen, strict=True)]


class Webhook(BaseHTTPRequestHandler):
    calls = queue.Queue()

    def do_POST(self):
        self.calls.put((time.monotonic(), self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_):
        pass


def brake_to_webhook(van):
    """From the start of the POST that shows a hard brake, in milliseconds."""
    vehicle, now = unique("brake"), datetime.now(UTC)

    def report_speed(seconds_ago, kph):
        at = (now - timedelta(seconds=seconds_ago)).isoformat()
        post(van, {"vehicleId": vehicle, "timestamp": at, "speedMph": kph / 1.609344})

    report_speed(2, 80)
    report_speed(1, 78)
    time.sleep(random.uniform(0.1, 0.4))  # So that it meets the polls at any phase.
    sent = time.monotonic()
    report_speed(0, 40)
    called, body = Webhook.calls.get(timeout=30)
    assert vehicle.encode() in body, body
    return 1000 * (called - sent)


def latency(report, stack, van):
    delays(stack, van, seconds=5)
    with ThreadPoolExecutor() as pool:
        brakes = pool.submit(lambda: [brake_to_webhook(van) for _ in range(18)])
        percentiles = statistics.quantiles(delays(stack, van), n=100)
    report.row("POST to row at 10,000 readings a second, median", percentiles[49], "ms")
    report.row("  p99", percentiles[98], "ms", at_most=150)
    report.row("Hard brake to its webhook, median", statistics.median(brakes.result()), "ms")
    report.row("  the worst of 18", max(brakes.result()), "ms", at_most=500)


def bare_copy(stack):
    """The limit: the last run's rows into a table like Waybill's, with nothing else running."""
    newest = f"SELECT * FROM readings ORDER BY received_at DESC LIMIT {READINGS}"
    with psycopg.connect(stack.db_url, autocommit=True) as db, db.cursor() as cursor:
        db.execute("SET synchronous_commit = off; CREATE TABLE bare (LIKE readings INCLUDING ALL)")
        in_order = f"SELECT * FROM ({newest}) r ORDER BY track, measured_at"
        with cursor.copy(f"COPY ({in_order}) TO STDOUT (FORMAT binary)") as copy:
            rows = b"".join(copy)

        def once():
            db.execute("TRUNCATE bare")
            started = time.monotonic()
            with cursor.copy("COPY bare FROM STDIN (FORMAT binary)") as copy:
                copy.write(rows)
            return READINGS / (time.monotonic() - started)

        return median_of(once)


def capacity(report, stack, van, folder):
    with python_baseline(stack, folder) as url:
        for size in (1, 100, 10_000):
            profiles = []
            runs = [
                (throughput(stack, van, size, profiles), python_throughput(stack, url, size))
                for _ in range(5)
            ]
            ours, theirs = map(statistics.median, zip(*runs, strict=True))
            what = f"POST to Postgres, {size:,} vehicles"
            report.row(what, ours, "readings/s", at_least=150_000, peer=("Python", theirs))
            report.row("  against Python", ours / theirs, "times", at_least=3)
            report.profile(sum(profiles, Counter()), len(profiles), f"{READINGS:,} readings")
    report.row("A bare binary COPY into the same table", bare_copy(stack), "rows/s")


def run(report):
    with tempfile.TemporaryDirectory() as folder, HTTPServer(("127.0.0.1", 0), Webhook) as hook:
        threading.Thread(target=hook.serve_forever, daemon=True).start()
        Path(folder).chmod(0o755)  # Postgres runs as another user when we are root.
        Path(folder, "secret").write_text(unique("secret") * 2)
        channel = f"""[[channel]]
            name = "bench"
            kind = "webhook"
            url = "http://127.0.0.1:{hook.server_port}/"
            secret_file = "{folder}/secret"
            types = ["hard_brake"]
            vehicles = ["brake*"]"""
        with (
            Stack(Path(folder) / "stack", config=channel) as stack,
            Gateway(stack, Path(folder) / "van", extra="[uplink]\ninterval = 0") as van,
        ):
            throughput(stack, van, 100, [])  # Kafka's code is compiled as it runs.
            latency(report, stack, van)
            capacity(report, stack, van, folder)
        hook.shutdown()

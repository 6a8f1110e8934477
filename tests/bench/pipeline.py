"""The whole pipeline, from a real agent to Postgres."""

import json
import statistics
import tempfile
import threading
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from bench.report import median_of
from harness import Gateway, Stack, unique

READINGS = 500_000
LINES_PER_POST = 10_000
START = datetime.now(UTC).replace(microsecond=0) - timedelta(days=1)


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


def throughput(stack, van, size):
    vehicles = fleet(size)
    bodies = [lines(vehicles, n, LINES_PER_POST) for n in range(0, READINGS, LINES_PER_POST)]
    last = START + timedelta(seconds=(READINGS // size - 1) / 10)
    started = time.monotonic()
    for body in bodies:
        post(van, body)
    # Counting the rows meanwhile would take a core from the pipeline.
    wait_for(stack, "SELECT newest = %s FROM tracks WHERE vehicle_id = %s", [last, vehicles[-1]])
    done = "SELECT count(*) = %s FROM tracks WHERE vehicle_id LIKE %s AND newest = %s"
    pattern = vehicles[0][:-1] + "%"
    wait_for(stack, done, [size, pattern, last])
    rate = READINGS / (time.monotonic() - started)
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


def run(report):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)  # Postgres runs as another user when we are root.
        with (
            Stack(Path(folder) / "stack") as stack,
            Gateway(stack, Path(folder) / "van", extra="[uplink]\ninterval = 0") as van,
        ):
            throughput(stack, van, 100)  # Kafka's code is compiled as it runs.
            delays(stack, van, seconds=5)
            percentiles = statistics.quantiles(delays(stack, van), n=100)
            report.row("POST to row at 10,000 readings a second, median", percentiles[49], "ms")
            report.row("the same, p99", percentiles[98], "ms", at_most=150)
            for size in (1, 100, 10_000):
                rate = median_of(lambda size=size: throughput(stack, van, size))
                what = f"POST to Postgres, {size:,} vehicles"
                report.row(what, rate, "readings/s", at_least=150_000)

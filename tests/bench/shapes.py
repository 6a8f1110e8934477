"""The whole pipeline on awkward input, at one size and at ten times that."""

import json
import random
import re
import tempfile
import time
from datetime import timedelta
from pathlib import Path

from bench.pipeline import START, fleet, lines
from harness import Gateway, Stack, unique, wait_until

LINES_PER_POST = 5_000
EXTRAS = [f"sensor{number}" for number in range(100)]
MAPPING = 'vehicle = "id"\ntime = "at"\n[extra]\n'


def loaded(stack):
    """How many records `load` has been through."""
    counts = re.findall(
        r"^waybill_load_(?:readings|dead_letters)_total\S* (\S+)", stack.metrics("load"), re.M
    )
    return sum(map(float, counts))


def seconds_to_load(stack, van, payloads, source="ford"):
    bodies = [
        b"\n".join(payloads[at : at + LINES_PER_POST])
        for at in range(0, len(payloads), LINES_PER_POST)
    ]
    wanted, started = loaded(stack) + len(payloads), time.monotonic()
    for body in bodies:
        assert van.post(source, body).status == 202
    wait_until(lambda: loaded(stack) >= wanted, timeout=600)
    return time.monotonic() - started


def in_order(count, vehicles=100):
    return lines(fleet(vehicles), 0, count).splitlines()


def wide(count):
    vehicle = unique("V")
    return [
        json.dumps(
            {"id": vehicle, "at": (START + timedelta(seconds=step)).isoformat()}
            | {name: (step + index) % 97 for index, name in enumerate(EXTRAS)}
        ).encode()
        for step in range(count)
    ]


def time_shapes(stack, van, count):
    """Yields what was sent, how many, and how long it took."""
    yield "One vehicle", 4 * count, seconds_to_load(stack, van, in_order(4 * count, 1))
    yield "A new vehicle each", count // 5, seconds_to_load(stack, van, in_order(count // 5, count))
    payloads = in_order(count)
    seconds_to_load(stack, van, payloads)
    yield "All repeats", count, seconds_to_load(stack, van, payloads)
    payloads = in_order(count)
    seconds_to_load(stack, van, payloads[-100:])
    yield "All late", count - 100, seconds_to_load(stack, van, payloads[:-100])
    payloads = in_order(count)
    random.Random(1).shuffle(payloads)
    yield "Shuffled", count, seconds_to_load(stack, van, payloads)
    rejects = [line.replace(b"timestamp", b"when") for line in in_order(count // 5)]
    yield "All rejects", len(rejects), seconds_to_load(stack, van, rejects)
    yield "100 extra signals", count // 10, seconds_to_load(stack, van, wide(count // 10), "wide")


def run(report):
    with tempfile.TemporaryDirectory() as home:
        folder = Path(home)
        folder.chmod(0o755)  # Postgres runs as another user when we are root.
        mapping = folder / "wide.toml"
        mapping.write_text(MAPPING + "".join(f'{name} = "{name}"\n' for name in EXTRAS))
        sources = [
            {"name": "ford", "format": "ford", "listen": True},
            {"name": "wide", "format": "json", "mapping": mapping, "listen": True},
        ]
        with (
            Stack(folder / "stack") as stack,
            Gateway(stack, folder / "van", sources, extra="[uplink]\ninterval = 0") as van,
        ):
            seconds_to_load(stack, van, in_order(200_000))  # Kafka's code is compiled as it runs.
            for size in (50_000, 500_000):
                for shape, count, seconds in time_shapes(stack, van, size):
                    report.row(f"{shape}, {count:,}", count / seconds, "records/s")

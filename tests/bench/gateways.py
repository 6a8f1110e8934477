"""Many real agents over TLS, each with a shipment a second, and a restart of their broker."""

import os
import statistics
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from bench.usage import cpu_by_program
from harness import Process, Stack, wait_until

AGENTS = int(os.environ.get("WAYBILL_BENCH_AGENTS", "1000"))
AGENTS_PER_SIMULATOR = 50
OLDEST = "SELECT extract(epoch FROM now() - min(newest))::float8 FROM tracks"
HEARD_SINCE = "SELECT count(*) FROM api.gateways WHERE last_contact_at > %s"
SHIPMENTS = "SELECT sum(shipments)::float8 FROM api.gateways"


def start_fleet(stack, folder, simulators):
    """Returns the simulators' process ids."""
    pids = {}
    names = [f"van-{number}" for number in range(AGENTS)]
    roster = folder / "roster.csv"
    roster.write_text("\n".join(["name", *names]))
    stack.waybill("gateway", "add", "--csv", roster, "--out", folder)
    for at in range(0, AGENTS, AGENTS_PER_SIMULATOR):
        group = names[at : at + AGENTS_PER_SIMULATOR]
        options = ["--maker", "ford", "--vehicles", len(group), "--prefix", f"{at}-", "--seed", at]
        options += [word for name in group for word in ("--gateway", folder / name)]
        log = folder / f"fleet-{at}.log"
        simulator = Process("waybill-sim", "fleet", *map(str, options), log=log)
        simulators.callback(simulator.kill)  # Its agents then stop all at once, and not in turn.
        pids[f"agents and their feeders#{at}"] = simulator.pid
        wait_for_vehicles(stack, at + len(group))
    return pids


def wait_for_vehicles(stack, count):
    wait_until(lambda: stack.value("SELECT count(*) FROM api.vehicles") >= count, timeout=120)


def run(report):
    # Each real gateway has a disk to itself, and so the agents do not sync to the cloud's.
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryDirectory(dir="/dev/shm") as vans:
        Path(home).chmod(0o755)
        with Stack(Path(home) / "stack") as stack, ExitStack() as simulators:
            programs = start_fleet(stack, Path(vans), simulators) | stack.pids()
            used = cpu_by_program(programs)
            shipped, started, ages = stack.value(SHIPMENTS), time.monotonic(), []
            for _ in range(30):
                time.sleep(1)
                ages.append(stack.value(OLDEST))
            seconds = time.monotonic() - started
            rate = (stack.value(SHIPMENTS) - shipped) / seconds
            report.row(f"Shipments from {AGENTS:,} agents", rate, "a second")
            report.row("Age of the stalest vehicle, median of 30 s", statistics.median(ages), "s")
            report.row("  the worst", max(ages), "s")
            report.profile(cpu_by_program(programs) - used, seconds, "each second")

            stack.kill("mosquitto")
            killed = time.monotonic()
            stack.pid("mosquitto")
            since = stack.value("SELECT now()")
            while stack.value(HEARD_SINCE, [since]) < AGENTS and time.monotonic() < killed + 300:
                time.sleep(0.5)
            back = time.monotonic() - killed
            report.row("All heard from after the broker is killed", back, "s", at_most=60)

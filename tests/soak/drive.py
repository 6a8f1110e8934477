"""Runs the load and the faults, and leaves the evidence in a folder."""

import itertools
import json
import os
import random
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import UTC, datetime

from harness import Gateway, Process, Stack, free_port, http, run, wait_until
from harness.link import Link
from harness.truth import tally_fleet
from soak.samples import keep_sampling
from soak.truth import TransitTally

# About 2,500 messages a second: 1,350 vehicles, and 1,600 trips every 2 s with positions every 4 s.
VEHICLES = 1350
LINES = 300
FEED_PERIOD_S = 2
FAULT_EVERY_S = 75
# A restart would hide a leak, so Waybill's own programs are killed only in this share of the run.
KILLING_SHARE = 0.4
SERVERS = ["mosquitto", "kafka", "postgres"]
LINK_FAULTS = ["dead", "black-hole", "black-hole-up", "black-hole-down", "flapping", "2g"]


def depot(stack, folder, name):
    sources = [{"name": "ford", "format": "ford", "listen": True}]
    gateway = Gateway(stack, folder / name, sources, name, vehicles="*")
    for maker in ["toyota", "bmw"]:
        address = f"127.0.0.1:{gateway.ports['ford']}"
        gateway.add_source({"name": maker, "format": maker, "listen": address})
    return gateway


def agency(stack, folder):
    schedule = folder / "gtfs.zip"
    run("waybill-sim", "transit", "--lines", LINES, "--write-gtfs", schedule, timeout=900)
    sources = [
        {"name": name, "format": "gtfs-rt", "listen": True, "gtfs": schedule}
        for name in ["trip-updates", "vehicle-positions"]
    ]
    return Gateway(stack, folder / "agency", sources, "agency", feeds="*")


def relay_feed(url, gateway, began, seconds, stopping):
    """Posts each edition of the feed. Were the agent to poll, no one would know what it had got."""
    tally = TransitTally()
    for offset in range(0, seconds, FEED_PERIOD_S):
        if stopping.wait(max(began + offset - time.time(), 0)):
            break
        at = datetime.fromtimestamp(began + offset, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        with_positions = offset % (2 * FEED_PERIOD_S) == 0
        for name in ["trip-updates", "vehicle-positions"][: 1 + with_positions]:
            edition = http("GET", f"{url}/{name}.pb?at={at}", timeout=600)
            assert edition.status == 200, edition.text
            while gateway.post(name, edition.body).status != 202 and not stopping.wait(0.5):
                pass
            tally.add(edition.body)
    return tally.result()


def inflict(stack, gateways, link, verb, victim):
    if victim == "link":
        link.set(verb)
        time.sleep(40)
        link.set("good")
    elif victim in gateways and verb == "kill":
        gateways[victim].kill()
        gateways[victim].start()
    elif victim in gateways:
        gateways[victim].process.signal(signal.SIGSTOP)
        time.sleep(15)
        gateways[victim].process.signal(signal.SIGCONT)
    elif verb == "kill":
        stack.kill(victim)
    elif verb == "freeze":
        with stack.paused(victim):
            time.sleep(15)
    else:
        with stack.down(victim):
            time.sleep(40)


def make_trouble(stack, gateways, link, began, seconds, seed, log):
    chance = random.Random(seed)
    ours = sorted(set(stack.pids()) - set(SERVERS)) + ["depot-1", "agency"]
    early = [("kill", victim) for victim in ours + SERVERS]
    later = [("freeze", victim) for victim in ours + SERVERS]
    later += [(verb, server) for verb in ["kill", "keep down"] for server in SERVERS]
    later += [(profile, "link") for profile in LINK_FAULTS]
    early, later = (itertools.cycle(chance.sample(f, len(f))) for f in [early, later])
    for due in range(FAULT_EVERY_S, seconds - FAULT_EVERY_S, FAULT_EVERY_S):
        time.sleep(max(began + due - time.time(), 0))
        verb, victim = next(early if due < KILLING_SHARE * seconds else later)
        print(json.dumps({"at": time.time() - began, "fault": f"{verb} {victim}"}), file=log)
        inflict(stack, gateways, link, verb, victim)


def has_drained(stack, gateways):
    if any(gateway.status()["backlog"]["records"] for gateway in gateways):
        return False
    stack.waybill("archive", "list")  # This makes the archive write what it holds.
    status = json.loads(stack.waybill("status", "--json", status=None).stdout)
    return status["healthy"] and not any(stage["lag"] for stage in status["stages"])


def drive(folder, seconds, seed):
    folder.mkdir(parents=True)
    os.mkfifo(folder / "truth.pipe")
    stopping = threading.Event()
    with ThreadPoolExecutor(3) as threads, ExitStack() as running:
        running.callback(stopping.set)
        stack = running.enter_context(Stack(folder / "cloud"))
        depots = [depot(stack, folder, f"depot-{number}") for number in range(3)]
        gateways = [*depots, agency(stack, folder)]
        link = running.enter_context(Link(stack.ports["mosquitto"], log=folder / "link.log"))
        for gateway in gateways:
            link.carry(gateway)
            running.enter_context(gateway)

        address = f"127.0.0.1:{free_port()}"
        options = ["--listen", address, "--lines", LINES, "--period", f"{FEED_PERIOD_S}s"]
        running.enter_context(Process("waybill-sim", "transit", *options, log=folder / "feed.log"))
        wait_until(lambda: http("GET", f"http://{address}/healthz").status == 200)

        options = ["--vehicles", VEHICLES, "--duration", f"{seconds}s", "--seed", seed]
        options += ["--duplicates", 0.01, "--disorder", 0.005, "--broken", 0.0001]
        options += ["--truth", folder / "truth.pipe"]
        for gateway in depots:
            options += ["--post", f"http://127.0.0.1:{gateway.ports['ford']}"]
        fleet = Process("waybill-sim", "fleet", *options, log=folder / "fleet.log")
        running.enter_context(fleet)

        began = int(time.time())
        print(f"Running for {seconds} s from {time.strftime('%T')}, in {folder}", flush=True)
        fleet_truth = threads.submit(tally_fleet, folder / "truth.pipe")
        transit_truth = threads.submit(
            relay_feed, f"http://{address}", gateways[-1], began, seconds, stopping
        )
        sampling = threads.submit(
            keep_sampling, stack, gateways, folder / "samples.jsonl", began, stopping
        )
        with (folder / "faults.jsonl").open("w", buffering=1) as log:
            make_trouble(stack, {g.name: g for g in gateways}, link, began, seconds, seed, log)
        assert fleet.wait(timeout=1800) == 0, fleet.log()
        truth = {"seconds": seconds, "fleet": fleet_truth.result()}
        truth["transit"] = transit_truth.result()
        (folder / "truth.json").write_text(json.dumps(truth))
        wait_until(lambda: has_drained(stack, gateways), timeout=1800)
        stopping.set()
        sampling.result()

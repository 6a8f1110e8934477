"""A month's backlog, and many gateways at once."""

import json
import os
import re
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import datetime
from statistics import median

import pytest

from harness import Process, ford_payload, run, to_toml, unique, wait_until
from harness.gateway import FORD
from harness.link import Link
from harness.programs import private_megabytes
from harness.truth import tally_fleet, tally_stored
from outage.trial import audited

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1800)]

DAYS = 30
GATEWAYS = 200


def drive_offline(van, prefix, days, *options):
    options += ("--vehicles", 1, "--maker", "ford", "--prefix", prefix, "--fast")
    options += ("--duration", f"{days * 24}h", "--post", f"http://127.0.0.1:{van.ports['ford']}")
    run("waybill-sim", "fleet", *options, timeout=1500)


def test_thirty_days_offline(stack, gateway, note, tmp_path):
    van = gateway([FORD | {"raw": False}], start=False)
    prefix = unique("month")
    vehicle = f"{prefix}FORD-001"
    os.mkfifo(tmp_path / "truth")
    with (
        Link(stack.ports["mosquitto"], "--profile", "dead", log=tmp_path / "link.log") as link,
        ThreadPoolExecutor() as threads,
    ):
        link.carry(van)
        van.start()
        tally = threads.submit(tally_fleet, tmp_path / "truth")
        drive_offline(van, prefix, DAYS, "--truth", tmp_path / "truth")
        truth = tally.result()["vehicles"]
        count = truth[vehicle]["count"]
        on_disk = sum(file.stat().st_size for file in van.folder.glob("buffer.db*")) / 1e6
        assert count == DAYS * 86_400 and on_disk <= 50

        # A constant step makes the last second follow from the sum of them all.
        newest = truth[vehicle]["seconds"] / count + (count - 1) / 2
        on_map = "SELECT date_part('epoch', measured_at) FROM api.vehicles WHERE vehicle_id = %s"
        last_row = "SELECT date_part('epoch', max(newest)) FROM tracks WHERE vehicle_id = %s"
        link.set("good")
        returned = time.monotonic()
        wait_until(lambda: stack.value(on_map, [vehicle]) == newest, timeout=600)
        map_s = time.monotonic() - returned
        assert (stack.value(last_row, [vehicle]) or 0) < newest, "the map waited for the backlog"

        memory = []
        wait_until(
            lambda: (
                memory.append(private_megabytes(van.process.pid))
                or van.status()["backlog"]["records"] == 0
            ),
            timeout=600,
        )
    wait_until(lambda: stack.value(last_row, [vehicle]) == newest, timeout=900)
    note(count, count, 0, time.monotonic() - returned)
    assert tally_stored(stack, truth) == truth
    wait_until(lambda: audited(stack, van.name)["delivered"] == count)
    assert audited(stack, van.name)["accepted"] == count
    assert max(memory) < 20
    print(f"{on_disk:.1f} MB on disk; on the map after {map_s:.1f} s; agent {max(memory):.1f} MB")


def test_the_map_while_other_gateways_drain(stack, gateway, note, tmp_path):
    on_map = "SELECT measured_at FROM api.vehicles WHERE vehicle_id = %s"
    with Link(stack.ports["mosquitto"], "--profile", "dead", log=tmp_path / "link.log") as link:
        vans = [gateway([FORD | {"raw": False}], start=False) for _ in range(4)]
        for van in vans:
            link.carry(van)
            drive_offline(van.start(), van.name, DAYS // 3)
        live = gateway(extra='[uplink]\ninterval = "100ms"')
        vehicle = unique("live")
        count = len(vans) * (DAYS // 3) * 86_400
        last_rows = "SELECT count(*) FROM tracks t JOIN api.vehicles v USING (vehicle_id)"
        last_rows += " WHERE vehicle_id = ANY(%s) AND t.newest = v.measured_at"
        drained = [[f"{van.name}FORD-001" for van in vans]]

        link.set("good")
        returned = time.monotonic()
        waits = []
        while stack.value(last_rows, drained) < len(vans):
            payload, posted = ford_payload(vehicle, len(waits)), time.monotonic()
            assert live.post("ford", payload).status == 202
            at = datetime.fromisoformat(payload["timestamp"])
            wait_until(lambda at=at: stack.value(on_map, [vehicle]) == at)
            waits.append(time.monotonic() - posted)
    stored = stack.value("SELECT count(*) FROM api.readings WHERE vehicle_id = ANY(%s)", drained)
    note(count, stored, 0, time.monotonic() - returned)
    assert stored == count
    print(
        f"a live reading was on the map after {median(waits):.2f} s, and {max(waits):.2f} at worst"
    )


def test_a_broker_restart_under_200_gateways(stack, note, tmp_path):
    names = [unique("crowd") for _ in range(GATEWAYS)]
    roster = tmp_path / "roster.csv"
    roster.write_text("name,vehicles\n" + "".join(f"{name},{name}\n" for name in names))
    stack.waybill("gateway", "add", "--csv", roster, "--out", tmp_path)

    def connections(agent):
        times = re.findall(r"^(\S+) info +connected to", agent.log(), re.MULTILINE)
        return [datetime.fromisoformat(text).timestamp() for text in times]

    def post_to_all(second):
        for name in names:
            with (tmp_path / name / "drive.jsonl").open("a") as file:
                print(json.dumps(ford_payload(name, second)), file=file)

    def stored():
        return stack.value("SELECT count(*) FROM api.readings WHERE vehicle_id = ANY(%s)", [names])

    post_to_all(0)
    with ExitStack() as running:
        agents = []
        for name in names:
            config = tmp_path / name / "edge.toml"
            source = {"name": "ford", "format": "ford", "file": "drive.jsonl", "follow": True}
            config.write_text(f"{config.read_text()}\n[[source]]\n{to_toml(source)}")
            agents.append(Process("waybill-edge", "run", "--config", config, log=f"{config}.log"))
            running.callback(agents[-1].kill)
        wait_until(lambda: stored() == GATEWAYS, timeout=300)

        with stack.down("mosquitto"):
            wait_until(lambda: all("not connected" in agent.log() for agent in agents))
            post_to_all(1)
            returned = time.time()
        wait_until(lambda: stored() == 2 * GATEWAYS, timeout=300)
        note(2 * GATEWAYS, stored(), 0, time.time() - returned)
        back = sorted(min(at for at in connections(agent) if at > returned) for agent in agents)

    busiest = max(Counter(int(at * 10) for at in back).values())
    print(f"back within {back[-1] - back[0]:.1f} s, and at most {busiest} in a tenth of a second")
    assert back[-GATEWAYS // 10] - back[GATEWAYS // 10] > 0.3
    totals = [entry for entry in stack.audit()["gateways"] if entry["gateway_id"] in names]
    assert {(t["accepted"], t["delivered"]) for t in totals} == {(2, 2)}

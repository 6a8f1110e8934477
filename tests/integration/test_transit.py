"""Transit feeds through the whole pipeline."""

import json
import re
import signal
import time
from collections import defaultdict
from datetime import datetime
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from harness import ROOT, Process, free_port, http, unique, wait_until, wire
from harness.drives import QUICK_UPLINK
from harness.transit import (
    TOPIC,
    SimulatedFeed,
    expected_windows,
    feed,
    measurements,
    publish,
    stop,
    stored_windows,
    summary,
    unix,
    update,
    wait_until_windowed,
    window_of,
    write_gtfs,
)

START = unix("2026-03-01T10:00:00Z")


def listening(name, format="gtfs-rt", **keys):
    return {"name": name, "format": format, "listen": True} | keys


def send(agent, source, *payloads):
    for payload in payloads:
        response = agent.post(source, payload)
        assert response.status == 202, response.text


def rows(stack, view, source, order="1"):
    return stack.sql(f"SELECT * FROM api.{view} WHERE source = %s ORDER BY {order}", [source])


def check_sent_in_every_way(stack, gateway, snapshots, dimensions_of, **keys):
    """Sends the snapshots twice, backwards, and with the worker killed halfway."""
    twice, backwards, killed = sources = [unique("feed") for _ in range(3)]
    agent = gateway([listening(name, **keys) for name in sources], extra=QUICK_UPLINK)
    half = (len(snapshots) + 1) // 2

    send(agent, twice, *snapshots)
    send(agent, backwards, *reversed(snapshots))
    send(agent, killed, *snapshots[: half - 1])
    wait_until_windowed(stack, agent)
    once = rows(stack, "delay_windows", twice, "1, 3, 4")
    send(agent, killed, snapshots[half - 1])
    stack.kill("window")
    send(agent, killed, *snapshots[half:])
    send(agent, twice, *snapshots)
    wait_until_windowed(stack, agent)

    assert rows(stack, "delay_windows", twice, "1, 3, 4") == once
    found = [one for snapshot in snapshots for one in measurements(snapshot)]
    for source in sources:
        assert stored_windows(stack, source) == expected_windows(source, found, dimensions_of)


def test_simulated_windows_equal_an_independent_calculation(stack, gateway, tmp_path):
    with SimulatedFeed("--lines", 30, "--faults", 0, log=tmp_path / "log") as sim:
        snapshots = [sim.get("/trip-updates.pb", START + 100 * i) for i in range(6)]
    check_sent_in_every_way(stack, gateway, snapshots, lambda one: {"line": one.line})


def test_real_windows_equal_an_independent_calculation(stack, gateway, samples):
    def dimensions_of(one):
        if one.line:
            return {"line": one.line}
        _, operator, line, _ = one.entity_id.split(":")
        return {"line": f"{operator}:{line}", "operator": operator}

    files = sorted(samples.glob("gtfs-rt/auckland/*.pb")) + [*samples.glob("gtfs-rt/ovapi-nl/*.pb")]
    assert len(files) == 11
    snapshots = [file.read_bytes() for file in files]
    pattern = "*:{operator}:{line}:*"
    check_sent_in_every_way(stack, gateway, snapshots, dimensions_of, entity_pattern=pattern)


@pytest.fixture
def dropping(stack, tmp_path):
    """A window stage that drops what is late, in place of the usual. Gives its file and metrics."""
    config, address = stack.folder / "dropping.toml", f"127.0.0.1:{free_port()}"
    config.write_text(stack.config.read_text() + '\n[windows]\nlate = "drop"\ntolerance = "60s"\n')
    command = ["waybill", "run", "window", "--config", config, "--metrics", address]
    with stack.down("window", number=signal.SIGTERM), Process(*command, log=tmp_path / "log"):
        yield config, f"http://{address}/metrics"


def test_both_late_policies_and_a_rebuild_from_one_to_the_other(stack, dropping):
    source, (config, metrics) = unique("feed"), dropping

    def message(trip, delay_s, received_after):
        delay = {"trip_id": trip, "stop_id": "S", "delay_s": delay_s}
        delay |= {"measured_at_ms": START * 1000, "accepted_at_ms": START * 1000}
        value = wire.encode("transit", {"version": 1, "source": source, "delays": [delay]})
        return source, value, START + received_after

    def network():
        return stored_windows(stack, source)[window_of(START), "network", source][:5]

    # The first copy of A that is read is late, but not the first that was received.
    late_copy, junk = message("A", 10, 999), (source, source.encode(), START)
    publish(stack, [late_copy, junk, message("A", 10, 360), message("B", 30, 361), late_copy])
    wait_until_windowed(stack)
    assert network() == (1, 10, 10, 10, 1)
    reason = "SELECT reason FROM api.dead_letters WHERE payload = %s"
    assert stack.value(reason, [source.encode()]) == "not a Waybill transit record"
    assert re.search(f'_window_late_total{{source="{source}"}} [1-9]', http("GET", metrics).text)

    def rebuild(old, new):
        changed = stack.folder / "changed.toml"
        changed.write_text(config.read_text().replace(old, new))
        stack.waybill("rebuild", "windows", "--source", source, env={"WAYBILL_CONFIG": changed})
        return network()

    assert rebuild('"drop"', '"revise"') == (2, 20, 30, 30, 1)
    assert rebuild('"60s"', '"61s"') == (2, 20, 30, 30, 0)
    publish(stack, [message("C", 20, 0)])
    wait_until_windowed(stack)
    assert network() == (2, 15, 20, 20, 1)


def test_a_polled_feed_gives_named_windows_vehicles_and_alerts(stack, gateway, tmp_path):
    name = unique("sim")
    with SimulatedFeed("--faults", 0, "--period", "1s", log=tmp_path / "log") as sim:
        sources = [
            {"name": f"{name}-{part}", "format": "gtfs-rt", "poll": f"{sim.url}/{part}.pb"}
            | {"gtfs": f"{sim.url}/gtfs.zip", "interval": "1s"}
            for part in ("trip-updates", "vehicle-positions", "alerts")
        ]
        agent = gateway(sources, feeds=f"{name}-*")
        updates, positions, alerts = (source["name"] for source in sources)

        def delayed_vehicles():
            found = rows(stack, "transit_vehicles", positions)
            return [vehicle for vehicle in found if vehicle["delay_s"] is not None]

        vehicle = wait_until(delayed_vehicles)[0]
        wait_until(lambda: rows(stack, "feeds", alerts))
        agent.stop()

    assert vehicle["vehicle_id"].startswith(f"{positions}:") and vehicle["line_name"]
    assert agent.log().count("loaded the static GTFS") == 1
    windows = rows(stack, "delay_windows", updates)
    assert {w["dimension"] for w in windows} == {"line", "station", "operator", "network"}
    assert all(w["name"] for w in windows if w["dimension"] != "network")
    assert all(w["latitude"] for w in windows if w["dimension"] == "station")
    assert not any(w["unknown_count"] for w in windows)
    stations = {(w["dimension_id"], w["name"]) for w in windows if w["dimension"] == "station"}
    stops = rows(stack, "stops", updates)
    assert {(s["stop_id"], s["name"]) for s in stops if s["latitude"]} >= stations
    [seen] = rows(stack, "feeds", alerts)
    assert len(rows(stack, "service_alerts", alerts)) >= seen["entities"]


def test_windows_close_feeds_go_stale_and_alerts_end(stack, gateway):
    old, new = unique("old"), unique("new")
    agent = gateway([listening(old), listening(new)])
    now = int(time.time())
    trip = update("T", stop("A", delay=5))
    alert = {"id": "works", "alert": {"header_text": {"translation": [{"text": "Works"}]}}}
    ended = {"id": "ended", "alert": {"active_period": [{"end": now - 1}]}}
    send(agent, old, feed(now - 3600, trip), feed(now - 3600, trip), feed(now - 3660, alert))
    send(agent, new, feed(now + 280, trip, alert, ended), feed(now, alert))
    wait_until_windowed(stack, agent)

    assert [rows(stack, "feeds", s)[0]["freshness"] for s in (old, new)] == ["stale", "live"]
    assert [rows(stack, "delay_windows", s)[0]["closed"] for s in (old, new)] == [True, False]
    assert [a["active"] for a in rows(stack, "service_alerts", old)] == [False]
    ended, works = rows(stack, "service_alerts", new, "alert_id")
    assert (ended["active"], works["active"], works["header"]) == (False, True, "Works")
    assert works["first_seen_at"].timestamp() == now

    # What users' own consumers read follows the published schema.
    values = [message.value() for message in stack.read_topic(TOPIC, old)]
    delays = [d for value in wire.decode("transit", values) for d in value.get("delays", [])]
    assert {(d["trip_id"], d["stop_id"], d["delay_s"]) for d in delays} == {("T", "A", 5)}


@pytest.mark.parametrize("by_url", [pytest.param(False, marks=pytest.mark.slow), True])
def test_a_schedule_is_refreshed_and_a_bad_one_is_passed_over(stack, gateway, tmp_path, by_url):
    class Files(SimpleHTTPRequestHandler):
        def send_header(self, name, value):
            if name != "Last-Modified":  # It counts whole seconds.
                super().send_header(name, value)

        def log_message(self, *_):
            pass

    def replace_schedule(time_of_day):
        write_gtfs(tmp_path / "next", [f"T,B,5,{time_of_day},{time_of_day}"]).rename(file)

    def delay_at(window):
        measured_at = START + 300 * window
        send(agent, source, feed(measured_at, update("T", stop("B", time=measured_at))))
        wait_until_windowed(stack, agent)
        return stored_windows(stack, source)[window_of(measured_at), "line", "R"][3] - 300 * window

    source, file = unique("feed"), tmp_path / "gtfs.zip"
    replace_schedule("09:59:00")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Files, directory=tmp_path)) as server:
        Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        gtfs = f"http://127.0.0.1:{server.server_port}/gtfs.zip?key=hunter22" if by_url else file
        sources = [listening(source, gtfs=gtfs, gtfs_refresh="100ms")]
        agent = gateway(sources, extra=QUICK_UPLINK)
        assert delay_at(0) == 60

        replace_schedule("09:58:00")
        windows = iter(range(1, 140))
        wait_until(lambda: delay_at(next(windows)) == 120)
        (tmp_path / "next").write_text("<html>")
        (tmp_path / "next").rename(file)
        wait_until(lambda: "the last good one stays in use" in agent.log())
        assert delay_at(next(windows)) == 120
        server.shutdown()

    if by_url:  # A restart without the server has the last download to go on.
        agent.stop()
        agent.start()
        assert delay_at(next(windows)) == 120
        assert "hunter22" not in agent.log()


def test_a_followed_file_is_read_each_time_that_it_is_replaced(stack, gateway, tmp_path):
    source, file = unique("feed"), tmp_path / "trips.pb"
    snapshots = [feed(START + 300 * i, update("T", stop("A", delay=i))) for i in range(3)]

    def wait_for_window(number):
        key = window_of(START + 300 * number), "network", source
        wait_until(lambda: key in stored_windows(stack, source))

    def accepted():
        wait_until_windowed(stack, agent)
        return stack.value("SELECT accepted FROM api.gateways WHERE gateway_id = %s", [agent.name])

    file.write_bytes(snapshots[0])
    sources = [{"name": source, "format": "gtfs-rt", "file": file, "follow": True}]
    agent = gateway(sources, extra=QUICK_UPLINK)
    wait_for_window(0)
    file.write_bytes(snapshots[1])
    wait_for_window(1)

    agent.stop()
    agent.edge("run", "--once")
    agent.start()
    (tmp_path / "next").write_bytes(snapshots[2])
    (tmp_path / "next").rename(file)
    wait_for_window(2)
    assert accepted() == 2 * len(snapshots)  # A delay and a snapshot of each, and no reject.


def test_tfl_fills_its_views_and_its_windows_are_of_waits(stack, gateway, samples):
    arrivals, status, stops = (unique(name) for name in ("arrivals", "status", "stops"))
    agent = gateway(
        [
            listening(arrivals, "tfl-arrivals"),
            listening(status, "tfl-status"),
            listening(stops, "tfl-stops"),
        ]
    )

    def files(pattern):
        return [file.read_bytes() for file in sorted(samples.glob(f"tfl/{pattern}"))]

    send(agent, arrivals, *files("arrivals-*"), *files("arrivals-*"))
    send(agent, status, *files("status-tube.json"))
    send(agent, stops, *files("stoppoint*"), *files("stoppoint*"))
    wait_until_windowed(stack, agent)

    shortest = {}
    predictions = [one for file in files("arrivals-*") for one in json.loads(file)]
    for one in sorted(predictions, key=lambda one: -one["timeToStation"]):
        parts = ("lineId", "naptanId", "platformName", "vehicleId", "timestamp")
        shortest[tuple(one[part] for part in parts)] = one["timeToStation"]
    waits = defaultdict(list)
    for (line, station, *_, timestamp), wait_s in shortest.items():
        window = window_of(int(datetime.fromisoformat(timestamp).timestamp()))
        for group in ("line", line), ("station", station), ("network", arrivals):
            waits[window, *group].append(wait_s)

    stored = {key: figures[:4] for key, figures in stored_windows(stack, arrivals).items()}
    assert stored == {key: summary(values) for key, values in waits.items()}
    assert sorted(a["wait_s"] for a in rows(stack, "arrivals", arrivals)) == sorted(
        shortest.values()
    )
    assert {a["mode"] for a in rows(stack, "arrivals", arrivals)} == {"tube", "bus"}
    assert [s["current"] for s in rows(stack, "line_status", status)] == [True] * 11
    assert len(rows(stack, "stops", stops)) == 8
    windows = {w["dimension_id"]: w for w in rows(stack, "delay_windows", arrivals)}
    assert windows["940GZZLUBLR"]["latitude"] == 51.586919


def test_a_lines_latest_statuses_are_current_and_the_shorter_wait_wins(stack, gateway):
    status, arrivals = unique("status"), unique("arrivals")
    agent = gateway(
        [listening(status, "tfl-status"), listening(arrivals, "tfl-arrivals")], extra=QUICK_UPLINK
    )
    both = [{"statusSeverity": 5, "reason": reason} for reason in ("north", "south")]
    prediction = {"lineId": "L", "naptanId": "S", "timestamp": "2026-03-01T10:00:00Z"}
    polls = [{"statusSeverity": 9}], [{"statusSeverity": 10}], both
    send(agent, status, *([{"id": "L", "lineStatuses": statuses}] for statuses in polls))
    for waits in [50, 40], [30, 60]:
        send(agent, arrivals, [prediction | {"timeToStation": wait} for wait in waits])
        wait_until_windowed(stack, agent)

    stored = rows(stack, "line_status", status, "accepted_at, reason")
    found = [(s["severity"], s["reason"], s["current"]) for s in stored]
    assert found == [(9, None, False), (10, None, False), (5, "north", True), (5, "south", True)]
    assert [a["wait_s"] for a in rows(stack, "arrivals", arrivals)] == [30]

    for table in "line_statuses", "line_polls":
        stack.sql(f"DELETE FROM {table} WHERE source = %s", [status])
    stack.waybill("replay", "--gateway", agent.name)
    assert rows(stack, "line_status", status, "accepted_at, reason") == stored


@pytest.mark.parametrize("example", ["ovapi", "tfl"])
def test_the_example_configurations_pass_the_check(gateway, example):
    sources = (ROOT / "edge" / "examples" / f"{example}.toml").read_text()
    agent = gateway([], extra=sources, start=False)
    agent.edge("check", env={"TFL_APP_KEY": "not-a-real-key"})

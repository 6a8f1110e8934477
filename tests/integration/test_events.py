"""Events and trips, from the agent's port to the views."""

import json
import random
import re
from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta

import pytest

from harness import Gateway, Process, unique, wait_until
from harness.drives import (
    CANONICAL,
    QUICK_UPLINK,
    add_geofence,
    at,
    circle,
    events_of,
    hard_brake,
    reading,
    send,
    simulate,
    trips_of,
    wait_for_readings,
)

MAKERS = {"ford": "vehicleId", "toyota": "vehicle_id", "bmw": "fahrzeug_id"}
CONFIG = """
[[group]]
name = "simulated"
vehicles = ["sim-*"]
speed_limit_kph = 80

[[group]]
vehicles = ["hasty-*"]
max_gap = "2s"
trip_end_after = "2s"
"""


@pytest.fixture(scope="module")
def stack_options():
    return {"config": CONFIG}


@pytest.fixture
def stack(module_stack):
    return module_stack


@pytest.fixture(scope="module")
def agent(started_module_stack, tmp_path_factory):
    sources = [CANONICAL, *({"name": maker, "format": maker, "listen": True} for maker in MAKERS)]
    folder = tmp_path_factory.mktemp("gateway")
    with Gateway(started_module_stack, folder, sources, extra=QUICK_UPLINK) as gateway:
        yield gateway


def fence_since_ever(stack, feature, vehicles):
    add_geofence(stack, feature, "--vehicles", vehicles, "--name", unique("fence"))
    stack.waybill("rebuild", "--vehicles", vehicles)


def fenced_vehicle(stack):
    vehicle = unique()
    fence_since_ever(stack, circle("depot"), vehicle)
    return vehicle


def starts(stack, vehicle):
    return [(event["type"], event["started_at"]) for event in events_of(stack, vehicle)]


def compare_with_truth(stack, agent, folder, *fleet):
    """Returns how many true events there were of each type."""
    prefix = unique("sim") + "-"
    payloads, readings, truth, fence = simulate(
        folder, "--prefix", prefix, "--start", at(0).isoformat(), *fleet
    )
    fence_since_ever(stack, fence, prefix + "*")
    for maker, key in MAKERS.items():
        lines = [line for line in payloads.splitlines() if line.startswith(f'{{"{key}"')]
        assert agent.post(maker, "\n".join(lines).encode()).status == 202
    wait_for_readings(stack, prefix + "%", len(readings))

    # What begins in the last moments has no time to outlast a dwell, so neither side counts it.
    last = datetime.fromisoformat(readings[-1]["measured_at"])
    cutoff = last - timedelta(seconds=45)
    trips = [trip | {"type": "trip"} for trip in trips_of(stack, prefix + "%")]
    found = events_of(stack, prefix + "%") + trips
    fuel = {
        (r["vehicle_id"], datetime.fromisoformat(r["measured_at"])): r["fuel_pct"] for r in readings
    }

    def is_same(true, event):
        if (true["vehicle_id"], true["type"]) != (event["vehicle_id"], event["type"]):
            return False
        # An exit is dated at the margin, which takes a few seconds to reach.
        slack = timedelta(seconds=6 if true["type"] == "geofence_exit" else 3)
        start, end = true["started_at"], true["ended_at"]
        if not end and true["type"] in ("idling", "speeding"):
            end = last  # The silence after the run ends it.
        if not end and true["type"] == "trip":  # So it does a trip, or the stop that it was in.
            if not last - timedelta(minutes=5) <= event["ended_at"] <= last:
                return False
        elif bool(end) != bool(event["ended_at"]) or (end and abs(end - event["ended_at"]) > slack):
            return False
        if true["type"] == "low_fuel":  # A parked vehicle's gauge can sit on the threshold.
            levels = [fuel[true["vehicle_id"], time] for time in (start, event["started_at"])]
            return abs(levels[0] - levels[1]) < 0.2
        return abs(start - event["started_at"]) <= slack

    missed = []
    for true in truth:
        if event := next((event for event in found if is_same(true, event)), None):
            found.remove(event)
        else:
            missed.append(true)
    missed, invented = ([e for e in side if e["started_at"] < cutoff] for side in (missed, found))
    assert not missed + invented, f"missed {missed}, and invented {invented}"
    return Counter(event["type"] for event in truth)


def test_a_noisy_fleet_gives_the_true_events_and_no_others(stack, agent, tmp_path):
    fleet = ["--vehicles", 18, "--duration", "1h", "--duplicates", 0.01, "--disorder", 0.01]
    counts = compare_with_truth(stack, agent, tmp_path, *fleet)
    assert len(counts) == 7, counts


@pytest.mark.slow
@pytest.mark.parametrize("seed", [2, 3, 4])
def test_larger_fleets_give_the_true_events(stack, agent, tmp_path, seed):
    fleet = ["--vehicles", 60, "--duration", "3h", "--seed", seed]
    print(compare_with_truth(stack, agent, tmp_path, *fleet))


def test_any_arrival_gives_the_same_through_a_kill_and_new_partitions(stack, agent, tmp_path):
    _, readings, _, fence = simulate(
        tmp_path, "--vehicles", 6, "--duration", "40m", "--seed", 7, "--start", at(0).isoformat()
    )
    prefix = unique("sim")
    fence_since_ever(stack, fence, prefix + "*")

    def copy(name):
        return [r | {"vehicle_id": f"{prefix}-{name}-{r['vehicle_id']}"} for r in readings]

    def results(name):
        like = f"{prefix}-{name}-%"
        wait_for_readings(stack, like, len(readings))
        rows = events_of(stack, like) + trips_of(stack, like)
        return [
            row | {"id": None, "vehicle_id": row["vehicle_id"][len(like) - 1 :]} for row in rows
        ]

    def owners():
        query = "SELECT count(DISTINCT owner) FROM stage_offsets WHERE stage = 'load'"
        return stack.value(query + " AND topic = 'waybill.telemetry'")

    assert agent.post("canonical", copy("backlog")).status == 202
    expected = results("backlog")
    assert len(expected) > 20

    shuffled = copy("shuffled") * 2
    random.Random(1).shuffle(shuffled)
    streams = [copy("live"), shuffled]
    turns = 30

    def feed(first, last):
        for turn in range(first, last):
            for stream in streams:
                piece = stream[len(stream) * turn // turns : len(stream) * (turn + 1) // turns]
                assert agent.post("canonical", piece).status == 202

    worker = ["waybill", "run", "load", "--config", stack.config]
    with Process(*worker, log=tmp_path / "second.log") as second:
        second.wait_until(lambda: owners() == 2, "two workers to share the partitions")
        feed(0, 8)
        wait_for_readings(stack, f"{prefix}-live-%", len(readings) * 8 // turns)
        feed(8, 12)
        stack.kill("load")
        feed(12, 18)
        stack.waybill("setup", "--partitions", 7)
        stack.kill("unpack", number=15)  # Its successor knows the new partitions at once.
        feed(18, turns)
        assert results("live") == expected
        assert results("shuffled") == expected
    keys = defaultdict(set)
    for message in stack.read_topic("waybill.telemetry"):
        keys[message.key()].add(message.partition())
    assert any(len(partitions) > 1 for partitions in keys.values())


def test_a_reading_from_years_ahead_is_a_dead_letter_and_moves_no_state(stack, agent):
    vehicle = unique()
    first, second, third = hard_brake(vehicle)
    outlier = reading(vehicle, 5 * 365 * 86_400, speed_kph=0)
    assert agent.post("canonical", [first, outlier, second, third]).status == 202
    wait_for_readings(stack, vehicle, 3)
    wait_until(lambda: stack.sql("SELECT 1 FROM api.dead_letters WHERE vehicle_id = %s", [vehicle]))
    assert starts(stack, vehicle) == [("hard_brake", at(1))]
    latest = stack.value("SELECT measured_at FROM api.vehicles WHERE vehicle_id = %s", [vehicle])
    assert latest == at(2)


def test_an_exit_moves_to_its_true_time_as_readings_arrive_and_alerts_once(stack, agent):
    vehicle = fenced_vehicle(stack)
    for minute, metres in [(0, 0), (30, 900), (1, 10), (31, 950), (2, 300)]:
        send(stack, agent, [reading(vehicle, minute * 60, metres)])
    assert starts(stack, vehicle) == [("geofence_exit", at(120))]
    assert stack.value("SELECT count(*) FROM api.alerts WHERE vehicle_id = %s", [vehicle]) == 1
    latest = stack.value("SELECT measured_at FROM api.vehicles WHERE vehicle_id = %s", [vehicle])
    assert latest == at(31 * 60)


def test_an_exit_after_silence_and_a_restart_is_uncertain(stack, agent):
    vehicle = fenced_vehicle(stack)
    send(stack, agent, [reading(vehicle, 0, 0)])
    stack.kill("load", number=15)
    send(stack, agent, [reading(vehicle, 7_800, 2_000)])
    [event] = events_of(stack, vehicle)
    assert (event["type"], event["started_at"]) == ("geofence_exit", at(7_800))
    assert event["details"]["uncertain"]
    assert datetime.fromisoformat(event["details"]["after"]) == at(0)


def test_a_signal_that_is_added_to_stored_readings_raises_its_event(stack, agent):
    vehicle = unique()
    send(stack, agent, [reading(vehicle, s, speed_kph=0) for s in range(0, 900, 10)])
    levels = [reading(vehicle, s, fuel_pct=9) for s in range(100, 200, 10)]
    assert agent.post("canonical", levels).status == 202
    wait_until(lambda: starts(stack, vehicle) == [("low_fuel", at(100))])


def test_one_stray_reading_recomputes_minutes_of_a_long_trip(stack, agent):
    def recomputed():
        name = "waybill_detect_recomputed_readings_total"
        return float(re.search(rf"^{name} (\S+)", stack.metrics("load"), re.M)[1])

    vehicle = unique()
    drive = [reading(vehicle, s, s * 20, speed_kph=72) for s in range(4 * 3_600 + 1)]
    send(stack, agent, [*drive, reading(vehicle, 4 * 3_600 + 0.001, ignition=False)])
    [trip] = trips_of(stack, vehicle)
    assert (trip["distance_km"], trip["top_speed_kph"]) == (288, 72)

    before = recomputed()
    send(stack, agent, [reading(vehicle, 3_600.5, speed_kph=75)])
    assert 0 < recomputed() - before <= 610
    assert trips_of(stack, vehicle) == [trip | {"top_speed_kph": 75}]


def test_a_recording_ends_at_its_last_reading_in_whatever_pieces_it_comes(stack, agent):
    def summary(vehicle):
        [trip] = trips_of(stack, vehicle)
        return trip["ended_at"], trip["duration_s"], trip["distance_km"]

    whole, pieces, idler = unique(), unique(), unique()
    send(stack, agent, [reading(whole, s, speed_kph=36) for s in range(401)])
    for seconds in range(200, 250), range(250, 255), range(255, 401), range(200):
        send(stack, agent, [reading(pieces, s, speed_kph=36) for s in seconds])
    assert summary(whole) == summary(pieces) == (at(400), 400, 4)

    for seconds in range(100, 400, 10), range(400, 500, 10), range(0, 100, 10):
        send(stack, agent, [reading(idler, s, speed_kph=0, ignition=True) for s in seconds])
    [event] = events_of(stack, idler)
    assert (event["started_at"], event["ended_at"]) == (at(0), at(490))
    assert stack.value("SELECT count(*) FROM api.alerts WHERE vehicle_id = %s", [idler]) == 1


def test_trips_end_when_a_live_vehicle_or_a_whole_fleet_goes_silent(stack, agent):
    prefix, now = unique("hasty"), datetime.now(UTC).replace(microsecond=0)
    fleet = [reading(f"{prefix}-{n}", s, speed_kph=36) for n in range(300) for s in range(16)]
    live = [reading(prefix, now - timedelta(seconds=s), speed_kph=36) for s in range(16)]
    assert agent.post("canonical", fleet).status == 202
    send(stack, agent, live)

    def ends():
        return Counter((t["ended_at"], t["distance_km"]) for t in trips_of(stack, prefix + "%"))

    wait_until(lambda: ends() == {(at(15), 0.15): 300, (now, 0.15): 1})


def test_a_new_brake_alerts_though_the_same_turn_disproves_another(stack, agent):
    vehicle = unique()
    send(stack, agent, [reading(vehicle, 0, speed_kph=80), reading(vehicle, 2, speed_kph=45)])
    send(stack, agent, [reading(vehicle, 200, speed_kph=0)])
    send(stack, agent, [reading(vehicle, 1.5, speed_kph=79), *hard_brake(vehicle, 100)])
    assert starts(stack, vehicle) == [("hard_brake", at(101))]
    assert stack.value("SELECT count(*) FROM api.alerts WHERE vehicle_id = %s", [vehicle]) == 2


def test_events_and_trips_outlive_their_readings(stack, agent):
    vehicle = unique()
    old = [*hard_brake(vehicle, 1_000), reading(vehicle, 1_003, ignition=False)]
    send(stack, agent, old + [reading(vehicle, s, speed_kph=0) for s in range(5_000, 6_000, 10)])
    before = events_of(stack, vehicle), trips_of(stack, vehicle)
    assert [len(rows) for rows in before] == [1, 1]

    track = "track = (SELECT id FROM tracks WHERE vehicle_id = %s)"
    stack.sql(f"DELETE FROM readings WHERE {track} AND measured_at < %s", [vehicle, at(5_500)])
    stack.sql("SELECT prune_checkpoints(now())")
    assert 1 <= stack.value(f"SELECT count(*) FROM checkpoints WHERE {track}", [vehicle]) <= 3
    send(stack, agent, [reading(vehicle, 0, speed_kph=0)])
    stack.waybill("rebuild", "--vehicle", vehicle)
    assert (events_of(stack, vehicle), trips_of(stack, vehicle)) == before


def test_a_geofence_applies_from_when_it_is_set_until_a_rebuild(stack, agent):
    vehicle, name = unique(), unique("O'Hare; yard")
    out_and_back = [0, 0, 500, 500, 0, 0]
    send(stack, agent, [reading(vehicle, i * 60, m) for i, m in enumerate(out_and_back)])
    add_geofence(stack, circle(name, vehicles=vehicle))
    assert name in stack.waybill("geofence", "list").stdout

    send(stack, agent, [reading(vehicle, 3_600 + i * 60, m) for i, m in enumerate(out_and_back)])
    assert starts(stack, vehicle) == []
    now = datetime.now(UTC).replace(microsecond=0) + timedelta(seconds=1)
    send(stack, agent, [reading(vehicle, now + timedelta(minutes=i), i * 500) for i in range(3)])
    live = [("geofence_exit", now + timedelta(minutes=1))]
    assert starts(stack, vehicle) == live

    stack.waybill("rebuild", "--vehicle", vehicle, "--to", at(1_000).isoformat())
    past = [("geofence_exit", at(120)), ("geofence_enter", at(240))]
    assert starts(stack, vehicle) == past + live
    send(stack, agent, [reading(vehicle, 130, 500)])
    assert starts(stack, vehicle) == past + live
    assert stack.value("SELECT count(*) FROM api.alerts WHERE vehicle_id = %s", [vehicle]) == 1

    stack.waybill("geofence", "remove", name)
    assert starts(stack, vehicle) == past + live
    stack.waybill("rebuild", "--vehicle", vehicle)
    assert starts(stack, vehicle) == []


def test_a_rebuild_applies_changed_thresholds_to_its_range_only(stack, agent, tmp_path):
    vehicle, month = unique(), 30 * 86_400
    times = [-3 * month, -2 * month, -month, 0]
    send(stack, agent, [r for second in times for r in hard_brake(vehicle, second)])
    before = events_of(stack, vehicle)
    assert len(before) == 4

    lenient = stack.config.with_name("lenient.toml")
    group = f'\n[[group]]\nvehicles = "{vehicle}"\nhard_brake_mps2 = 11\n'
    lenient.write_text(stack.config.read_text() + group)
    span = ["--from", at(-2.5 * month).isoformat(), "--to", at(-1).isoformat()]
    stack.waybill("rebuild", "--config", lenient, "--vehicle", vehicle, *span)
    assert events_of(stack, vehicle) == [before[0], before[3]]
    stack.waybill("rebuild", "--vehicle", vehicle)
    assert events_of(stack, vehicle) == before
    assert stack.value("SELECT count(*) FROM api.alerts WHERE vehicle_id = %s", [vehicle]) == 4


def test_geofences_are_added_whole_or_not_at_all(stack):
    def listed():
        features = json.loads(stack.waybill("geofence", "list", "--json").stdout)["features"]
        return {f["properties"]["name"]: f["properties"].get("radius_m") for f in features}

    def collection(*features):
        return {"type": "FeatureCollection", "features": features}

    old, new = unique(), unique()
    add_geofence(stack, circle(old, vehicles="none"))
    assert "0 set, 1 unchanged" in add_geofence(stack, circle(old, vehicles="none")).stdout
    both = collection(circle(new, vehicles="none"), circle(old, 250, vehicles="none"))
    assert "--replace" in add_geofence(stack, both, status=1).stderr
    broken = collection(circle(new), circle("flat", 0))
    assert 'feature 2 ("flat")' in add_geofence(stack, broken, status=2).stderr
    assert new in stack.waybill("geofence", "remove", old, new, status=1).stderr
    assert (listed()[old], new in listed()) == (100, False)

    add_geofence(stack, both, "--replace")
    assert (listed()[old], listed()[new]) == (250, 100)

"""What `normalize` makes of GTFS, GTFS-Realtime and TfL. No server is needed."""

import json
import random
import zipfile
from collections import Counter

import pytest
from google.protobuf.message import DecodeError
from google.transit import gtfs_realtime_pb2 as rt

from harness import run
from harness.transit import (
    SimulatedFeed,
    feed,
    measurements,
    stop,
    summary,
    unix,
    update,
    write_gtfs,
)

NOW = unix("2027-03-01T10:00:00Z")
TIMETABLE = ["T,A,10,09:50:00,09:51:00", "T,B,20,10:01:00,10:02:00"]


@pytest.fixture
def normalize(tmp_path):
    def parse(payload, *options, format="gtfs-rt", status=None):
        file = tmp_path / "payload"
        file.write_bytes(payload if isinstance(payload, bytes) else json.dumps(payload).encode())
        done = run("waybill-edge", "normalize", "--format", format, *options, file, status=status)
        assert done.returncode in (0, 1), done.stderr
        return [json.loads(line) for line in done.stdout.splitlines()]

    return parse


@pytest.fixture
def scheduled(normalize, tmp_path):
    """The records of one entity, read with a schedule."""

    def parse(entity, stop_times=TIMETABLE, now=NOW, **options):
        gtfs = write_gtfs(tmp_path / "gtfs.zip", stop_times, **options)
        return normalize(feed(now, entity), "--gtfs", gtfs)

    return parse


def delays(records):
    return [record.get("delay_s") for record in records if record["kind"] == "delay"]


# The rule.


@pytest.mark.parametrize(
    ("stops", "expected"),
    [
        ([stop("A", time=NOW - 1, delay=1), stop("B", time=NOW, delay=2), stop("C", delay=3)], [2]),
        ([stop("A", time=NOW - 90, delay=1), stop("B", time=NOW - 60, delay=2)], [2]),
        ([stop("A", delay=1), stop("B", delay=2)], [1]),
        ([stop("A", time=NOW - 61, delay=1)], []),
        ([stop("A", time=NOW + 900, delay=0)], [0]),
        ([stop("A", time=NOW + 901, delay=1)], []),
        ([stop("A", delay=1) | {"departure": {"time": NOW, "delay": 2}}], [1]),
        ([stop("A", uncertainty=9) | {"departure": {"time": NOW, "delay": 2}}], [2]),
        ([stop("A", time=NOW, delay=1) | {"schedule_relationship": "SKIPPED"}], []),
        ([stop("A", delay=1) | {"schedule_relationship": "NO_DATA"}, stop("B", delay=2)], [2]),
        ([stop("A", 1, time=NOW + 61, delay=60)], []),
        ([stop("A", 0, time=NOW - 10, delay=-20)], []),
        ([stop("A", 1, time=NOW + 60, delay=60)], [60]),
        ([stop("A", time=NOW + 60, scheduled_time=NOW + 15)], [45]),
        ([stop("A", time=NOW + 60)], [None]),
    ],
)
def test_a_trip_is_measured_at_its_next_stop_if_it_is_running(normalize, stops, expected):
    assert delays(normalize(feed(NOW, update("T", *stops)), status=0)) == expected


def test_a_stated_delay_outranks_the_schedule_which_outranks_the_trips_own(scheduled):
    assert delays(scheduled(update("T", stop("B", 20, time=NOW + 90, delay=7), delay=9))) == [7]
    assert delays(scheduled(update("T", stop("B", 20, time=NOW + 90), delay=9))) == [30]
    assert delays(scheduled(update("T", stop("B", 20, "departure", time=NOW + 90)))) == [-30]
    assert delays(scheduled(update("other", stop("B", 20, time=NOW + 90), delay=9))) == [9]
    assert delays(scheduled(update("T", delay=9))) == [9]
    blank = ["T,A,10,09:50:00,09:50:00", "T,B,20,,"]
    assert delays(scheduled(update("T", stop("B", 20, time=NOW + 90)), blank)) == [None]


def test_an_update_has_its_own_time_and_a_cancelled_trip_is_no_measurement(normalize):
    own, cancelled = normalize(
        feed(
            NOW,
            update("T", stop("A", time=NOW - 200, delay=5), timestamp=NOW - 200),
            update("U", stop("A", time=NOW, delay=5), trip={"schedule_relationship": "CANCELED"}),
            update("V", stop("A", time=NOW, delay=5), trip={"schedule_relationship": "DELETED"}),
            update("W", stop("A", time=NOW, delay=5)) | {"is_deleted": True},
        )
    )
    assert own["measured_at"] == "2027-03-01T09:56:40.000Z"
    assert cancelled["kind"] == "cancellation" and "delay_s" not in cancelled


# The schedule.


def test_a_time_past_midnight_belongs_to_the_service_date_before(scheduled):
    now = unix("2023-08-07T08:10:00Z")
    entity = update("T", stop("B", 2, time=now), trip={"start_date": "20230806"})
    calls = ["T,A,1,27:00:00,27:00:00", "T,B,2,28:10:00,28:10:00"]
    [record] = scheduled(entity, calls, now, zone="America/New_York")
    assert (record["service_date"], record["delay_s"]) == ("2023-08-06", 0)


def test_a_missing_start_date_is_the_day_that_fits(scheduled):
    now = unix("2027-03-02T01:32:00+01:00")
    calls = ["T,A,1,25:00:00,25:00:00", "T,B,2,25:30:00,25:30:00"]
    [record] = scheduled(update("T", stop("B", 2, time=now)), calls, now, zone="Europe/Amsterdam")
    assert (record["service_date"], record["delay_s"]) == ("2027-03-01", 120)


@pytest.mark.parametrize("start_date", [True, False])
@pytest.mark.parametrize("instant", ["2026-03-08T15:00:00Z", "2026-11-01T16:00:00Z"])
def test_a_service_day_starts_twelve_hours_before_noon(scheduled, instant, start_date):
    trip = {"start_date": instant[:10].replace("-", "")} if start_date else {}
    entity = update("T", stop("B", 2, time=unix(instant)), trip=trip)
    calls = ["T,A,1,7:00:00,7:00:00", "T,B,2,08:00:00,08:00:00"]
    [record] = scheduled(entity, calls, unix(instant), zone="America/Los_Angeles")
    assert (record["service_date"], record["delay_s"]) == (instant[:10], 0)


def test_the_schedule_gives_the_line_the_operator_and_the_station(scheduled):
    by_sequence_alone = {"stop_sequence": 20, "arrival": {"time": NOW + 90}}
    [record] = scheduled(update("T", by_sequence_alone))
    assert record == {
        "kind": "delay",
        "trip_id": "T",
        "service_date": "2027-03-01",
        "line_id": "R",
        "line_name": "7",
        "mode": "bus",
        "operator_id": "OP",
        "operator_name": "The Operator",
        "stop_id": "B",
        "stop_sequence": 20,
        "station_id": "HUB",
        "station_name": "Centraal",
        "latitude": 52.09,
        "longitude": 5.11,
        "measured_at": "2027-03-01T10:00:00.000Z",
        "delay_s": 30,
    }


def test_the_schedule_says_which_stop_is_the_origin(scheduled):
    early = unix("2027-03-01T09:45:00Z")
    assert scheduled(update("T", stop("A", 10, time=early + 300)), now=early) == []
    from_zero = ["T,A,0,09:50:00,09:50:00", "T,B,1,10:01:00,10:01:00"]
    assert delays(scheduled(update("T", stop("B", 1, time=NOW + 90)), from_zero)) == [30]


def test_a_call_is_found_on_a_loop_at_another_platform_and_in_a_repeating_trip(scheduled):
    loop = ["T,B,1,09:30:00,09:30:00", "T,A,2,09:45:00,09:45:00", "T,B,3,10:01:00,10:01:00"]
    by_id_alone = {"stop_id": "B", "arrival": {"time": NOW + 90}}
    assert delays(scheduled(update("T", by_id_alone), loop)) == [30]
    assert delays(scheduled(update("T", stop("B2", 20, time=NOW + 90)))) == [30]
    run_at = update("T", stop("B", 20, time=NOW + 90), trip={"start_time": "09:49:00"})
    assert delays(scheduled(run_at, frequencies="trip_id,headway_secs\nT,600")) == [150]


def test_a_schedule_as_a_spreadsheet_saves_it_reads_the_same(scheduled, normalize, tmp_path):
    entity = update("T", stop("B", 20, time=NOW + 90))
    mixed = [TIMETABLE[1].replace(",20,", ",20.0,"), "U,A,1,08:00:00,08:00:00", TIMETABLE[0]]
    from_mixed = scheduled(entity, mixed)
    clean = scheduled(entity)
    assert from_mixed == clean

    saved = tmp_path / "saved.zip"
    with zipfile.ZipFile(tmp_path / "gtfs.zip") as source, zipfile.ZipFile(saved, "w") as target:
        for name in source.namelist():
            header, rows = source.read(name).decode().split("\n", 1)
            text = f"\ufeff{header.upper()}\n\n{rows}\n".replace(",", ";").replace(".", ",")
            target.writestr(f"feed/{name.title()}", text.replace("\n", "\r\n"))
    assert normalize(feed(NOW, entity), "--gtfs", saved) == clean


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"trips": None}, "it has no trips.txt"),
        ({"stops": ""}, "stops.txt has no rows"),
        ({"trips": "trip_id\nT"}, "trips.txt has no column route_id"),
        ({"agency": "agency_timezone\nMars/Olympus"}, "Mars/Olympus"),
        ({"stop_times": ["T,A,1,9.50 am,9.50 am"]}, 'line 2: the time "9.50 am" is not HH:MM:SS'),
    ],
)
def test_an_unusable_schedule_is_refused_with_the_cause(tmp_path, tables, message):
    gtfs = write_gtfs(tmp_path / "gtfs.zip", **{"stop_times": TIMETABLE} | tables)
    command = ["normalize", "--format", "gtfs-rt", "--gtfs", gtfs, "-"]
    assert message in run("waybill-edge", *command, input="", status=2).stderr


def test_a_pattern_reads_what_neither_feed_nor_schedule_has(normalize):
    entity = update("T", stop("A", time=NOW, delay=1)) | {"id": "2014-11-30:CXX:L019:7062"}
    [record] = normalize(feed(NOW, entity), "--entity-pattern", "*:{operator}:{line}:*")
    assert (record["operator_id"], record["line_id"]) == ("CXX", "CXX:L019")
    for pattern in ["(.*):(.*)", "{line}{operator}", "{lane}", "{line}:{line}", "{line"]:
        command = ["normalize", "--format", "gtfs-rt", "--entity-pattern", pattern, "-"]
        assert "needs {line}" in run("waybill-edge", *command, input="", status=2).stderr


# Positions, alerts and bad input.


def test_a_position_is_a_reading_with_its_line_and_delay(normalize):
    position = {"latitude": 52.5, "longitude": 5.25, "speed": 10}
    vehicle = {"trip": {"trip_id": "T", "route_id": "R"}, "position": position}
    payload = feed(
        NOW,
        {"vehicle": vehicle | {"vehicle": {"id": "bus"}}},
        update("T", stop("A", time=NOW, delay=42)),
    )
    reading = normalize(payload)[0]
    assert (reading["vehicle_id"], reading["speed_kph"], reading["latitude"]) == ("bus", 36, 52.5)
    assert reading["extra"] == {"trip_id": "T", "line_id": "R", "delay_s": 42}

    message = rt.FeedMessage.FromString(feed(NOW, {"vehicle": vehicle}))
    message.entity[0].vehicle.MergeFromString(b"\xda\x3e\x02\x08\x11")  # OVapi's field 1003.
    assert normalize(message.SerializeToString())[0]["extra"]["delay_s"] == 17


def test_a_bad_entity_is_a_reject_that_spares_its_neighbours(normalize):
    good = stop("A", time=NOW, delay=1)
    records = normalize(
        feed(
            NOW,
            update("T", good),
            update("nul\0", good),
            update("U", good, timestamp=NOW * 1000),
            update("V", good, trip={"start_date": "1 March"}),
            update("W", stop("A", delay=2**31 - 1)),
        )
    )
    assert delays(records) == [1]
    rejects = {r["where"]: r["reason"] for r in records if r["kind"] == "reject"}
    causes = ["trip_id", "not in seconds", "start_date", "more than 30 days"]
    assert [cause in rejects[f"entity {i}"] for i, cause in enumerate(causes, 2)] == [True] * 4


def test_what_is_no_feed_is_one_reject(normalize):
    whole = feed(NOW, update("T", stop("A", time=NOW, delay=1)), update("U", stop("A", delay=1)))
    for payload, cause in [
        (whole[:-1], "cut short"),
        (b"<html>429 Too Many Requests</html>", "Too Many Requests"),
        (feed(NOW) + b"\x12\x00" * 200_001, "more than 200000 entities"),
        (feed(0, update("T", stop("A", delay=1))), "has a timestamp"),
    ]:
        [reject] = normalize(payload, status=1)
        assert cause in reject["reason"]


def test_damaged_feeds_never_crash_the_reader(normalize, tmp_path):
    gtfs = write_gtfs(tmp_path / "gtfs.zip", TIMETABLE)
    vehicle = {"vehicle": {"trip": {"trip_id": "T"}, "position": {"latitude": 1, "longitude": 2}}}
    alert = {"alert": {"active_period": [{"start": NOW}], "informed_entity": [{"stop_id": "A"}]}}
    chance = random.Random(1)
    payload = bytearray(feed(NOW))
    for entity in [update("T", stop("B", 20, time=NOW + 90)), vehicle, alert] * 2_000:
        framed = bytearray(feed(NOW, entity)[len(feed(NOW)) :])
        for _ in range(2):
            framed[chance.randrange(2, len(framed))] = chance.randrange(256)
        payload += framed
    kinds = Counter(record["kind"] for record in normalize(bytes(payload), "--gtfs", gtfs))
    assert kinds.keys() >= {"reject", "delay", "reading", "service_alert"}


# TfL.


def test_tfl_ignores_unknown_fields_and_rejects_what_lacks_a_required_one(normalize):
    good = {"id": "1", "lineId": "dlr", "naptanId": "S", "timeToStation": 0, "new": {"x": [1]}}
    good["timestamp"] = "2024-07-15T15:39:33.562495Z"
    required = ["lineId", "naptanId", "timeToStation", "timestamp"]
    lacking = [{k: v for k, v in good.items() if k != key} for key in required]
    records = normalize([good, *lacking, good], format="tfl-arrivals")
    assert [r["wait_s"] for r in records if r["kind"] == "arrival"] == [0, 0]
    assert [r["reason"] for r in records if "reason" in r] == [f"{k} is missing" for k in required]

    [reject] = normalize({"httpStatusCode": 429, "message": "Slow down"}, format="tfl-status")
    assert "Slow down" in reject["reason"]


def test_a_line_may_have_several_statuses_and_stops_may_come_in_pages(normalize):
    line = {"id": "district", "lineStatuses": [{"statusSeverity": 3}, {"statusSeverity": 9}]}
    assert [r["severity"] for r in normalize([line], format="tfl-status")] == [3, 9]
    point = {"naptanId": "S", "commonName": "Bank", "lat": 51.5, "lon": 0, "modes": ["dlr", "tube"]}
    [record] = normalize({"stopPoints": [point], "page": 1}, format="tfl-stops")
    assert (record["name"], record["longitude"], record["modes"]) == ("Bank", 0, "dlr,tube")


# Real recordings, and the simulator.


@pytest.mark.parametrize(
    ("file", "figures"),
    [
        ("ovapi-nl/tripUpdates-20141130.pb", (815, 33.4, 114)),
        # Two vehicles report one trip at one stop, in different windows. Both are measurements.
        ("auckland/20160519080020.pb", (640, 73.0, 514)),
        ("unitrans/trip-updates.pb", (4, 546, 720)),
    ],
)
def test_real_snapshots_give_the_measurements_of_the_rule(normalize, samples, file, figures):
    payload = (samples / "gtfs-rt" / file).read_bytes()
    found = delays(normalize(payload))
    assert found == [m.delay_s for m in measurements(payload) if not m.cancelled]
    count, mean, p90, _ = summary(found)
    assert (count, round(mean, 1), p90) == figures


def test_real_schedules_agree_with_the_delays_that_their_feeds_state(normalize, samples):
    folder = samples / "gtfs-rt" / "auckland"
    message = rt.FeedMessage.FromString((folder / "20160519080020.pb").read_bytes())
    stated = normalize(message.SerializeToString(), "--gtfs", folder / "gtfs.zip")
    for entity in message.entity:
        for event in ("arrival", "departure"):
            getattr(entity.trip_update.stop_time_update[0], event).ClearField("delay")
    derived = normalize(message.SerializeToString(), "--gtfs", folder / "gtfs.zip")
    known = [record for record in derived if "delay_s" in record]
    assert len(known) >= 15
    assert known == [record for record in stated if "service_date" in record]


@pytest.mark.parametrize(
    ("file", "format", "kind", "count", "wait_s"),
    [
        ("gtfs-rt/mbta/vehiclepositions.pb", "gtfs-rt", "reading", 48, 0),
        ("gtfs-rt/raba/vehicle-positions.pb", "gtfs-rt", "reading", 22, 0),
        ("gtfs-rt/mbta/alerts.pb", "gtfs-rt", "service_alert", 51, 0),
        ("tfl/arrivals-victoria.json", "tfl-arrivals", "arrival", 311, 201_842),
        ("tfl/arrivals-bus-1-4.json", "tfl-arrivals", "arrival", 283, 256_621),
        ("tfl/status-tube.json", "tfl-status", "line_status", 11, 0),
        ("tfl/status-severity-3.json", "tfl-status", "line_status", 1, 0),
        ("tfl/stoppoints-victoria.json", "tfl-stops", "stop", 7, 0),
        ("tfl/stoppoint-arsenal.json", "tfl-stops", "stop", 1, 0),
    ],
)
def test_real_recordings_give_their_counts(normalize, samples, file, format, kind, count, wait_s):
    records = normalize((samples / file).read_bytes(), format=format)
    assert Counter(record["kind"] for record in records) == {kind: count}
    assert sum(record.get("wait_s", 0) for record in records) == wait_s


def test_the_simulated_feed_is_seeded_and_agrees_with_its_schedule(normalize, tmp_path):
    gtfs = tmp_path / "gtfs.zip"
    run("waybill-sim", "transit", "--lines", 8, "--write-gtfs", gtfs)
    with SimulatedFeed("--lines", 8, "--faults", 0, log=tmp_path / "log") as sim:
        assert sim.get("/gtfs.zip") == gtfs.read_bytes()
        night = unix("2027-03-02T00:00:00Z")
        snapshots = [sim.get("/trip-updates.pb", night + 600 * i) for i in range(12)]
        positions = normalize(sim.get("/vehicle-positions.pb", night))

    worst = []
    for snapshot in snapshots:
        message = rt.FeedMessage.FromString(snapshot)
        for entity in message.entity:
            entity.trip_update.trip.ClearField("start_date")
            for one in entity.trip_update.stop_time_update:
                one.arrival.ClearField("delay")
                one.departure.ClearField("delay")
        stated = delays(normalize(snapshot, "--gtfs", gtfs))
        assert None not in stated
        assert delays(normalize(message.SerializeToString(), "--gtfs", gtfs)) == stated
        worst.append(max(stated))
    assert max(worst) > 240 and max(worst) > 2 * min(worst)
    assert len(positions) > 20
    assert all(abs(p["latitude"] - 52.09) + abs(p["longitude"] - 5.12) < 0.3 for p in positions)


def test_the_simulated_feed_can_be_broken_repeated_and_late(tmp_path):
    ages = Counter()
    with SimulatedFeed("--lines", 1, "--faults", 0.6, log=tmp_path / "log") as sim:
        for at in range(NOW, NOW + 300, 5):
            try:
                ages[
                    at - rt.FeedMessage.FromString(sim.get("/alerts.pb", at)).header.timestamp
                ] += 1
            except DecodeError:
                ages["broken"] += 1
    assert ages.keys() == {0, 5, 600, "broken"}

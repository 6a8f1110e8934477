"""The lake's Python package and dbt project, on a made-up archive."""

import json
import random
from datetime import UTC, datetime, timedelta
from itertools import groupby

import duckdb
import pytest

from harness import wait_until
from harness.lake import MadeUpArchive, marts, query

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1800)]

START = datetime(2026, 3, 1, 22, tzinfo=UTC)


def random_records(chance, count):
    """Records over four hours around a midnight, on so few keys that many collide."""
    pick = chance.choice
    for _ in range(count):
        at = START + timedelta(minutes=4 * chance.randrange(60))
        times = {"measured_at": at, "accepted_at": at}
        times["received_at"] = START + timedelta(hours=5, milliseconds=chance.randrange(10**8))
        line = {"line_id": pick("AB"), "stop_id": pick("XY"), "vehicle_id": pick("123")}
        trip = line | {"trip_id": pick("TU")}
        signals = {
            "speed_kph": chance.randrange(9000) / 100,
            "odometer_km": chance.randrange(9000) / 10,
            "extra": {pick("abc"): chance.random()},
        }
        reading = {name: value for name, value in signals.items() if chance.random() < 0.6}
        place = {"latitude": 52 + chance.random(), "longitude": 5 + chance.random()}
        reading |= pick([{}, place]) | {"vehicle_id": pick("123")}
        correction = {"pass": pick(["replay", "replace"]), "corrected_at": times["received_at"]}
        status = {"line_id": pick("AB"), "severity": pick([10, 10, 9, 6]), "measured_at": None}
        kind, fields = pick(
            [
                ("reading", reading),
                ("reading", reading | correction),
                ("arrival", line | {"wait_s": chance.randrange(3600)}),
                ("arrival", line | {"wait_s": chance.randrange(3600)}),
                ("delay", trip | {"delay_s": pick([None, chance.randrange(-100, 900)])}),
                ("cancellation", trip),
                ("line_status", status),
                ("stop", place | {"stop_id": pick("XY"), "measured_at": None}),
            ]
        )
        yield times | {"kind": kind} | fields


def disruptions(records):
    for line in "AB":
        polls = {}
        for one in records:
            if one["kind"] == "line_status" and one["line_id"] == line:
                polls[one["accepted_at"]] = polls.get(one["accepted_at"]) or one["severity"] != 10
        runs = [(polls[times[0]], times) for times in grouped(sorted(polls), polls.get)]
        for (disrupted, times), (_, after) in zip(runs, [*runs[1:], (0, [None])], strict=True):
            if disrupted:
                yield line, times[0], after[0]


def grouped(items, key):
    return [list(group) for _, group in groupby(items, key)]


def test_late_data_corrections_and_kills_end_in_the_marts_of_one_build(tmp_path):
    archive, chance = MadeUpArchive(tmp_path), random.Random(7)
    lake, at_once = tmp_path / "it's [a] lake", tmp_path / "at-once"
    late_stop = {"kind": "stop", "stop_id": "X", "latitude": 1.0, "longitude": 2.0}
    rounds = [list(random_records(chance, count)) for count in (500, 40, 12)]
    rounds.append([late_stop, *rounds[0][:3]])
    steps = ["work/landing/objects.txt", "raw/objects.txt", "work/warehouse.duckdb.wal"]

    for records, step in zip(rounds, [None, *steps], strict=True):
        archive.add(records)
        if step:
            kill_when_changed(archive, lake, lake / step)
            assert all(marts(lake).values())
        archive.build(lake)
    archive.build(at_once)

    assert marts(lake) == marts(at_once)
    everything = [record for records in rounds for record in records]
    events = query(lake, "SELECT line_id, started_at, ended_at FROM mart_disruption_events")
    assert {tuple(event.values()) for event in events} == set(disruptions(everything))
    for folder in lake, at_once:
        files = [str(file) for file in folder.glob("raw/*/date=*/hour=*/*.parquet")]
        rows = [duckdb.read_parquet(file.replace("[", "[[]")).shape[0] for file in files]
        assert sum(rows) == len(everything)


def kill_when_changed(archive, lake, file):
    def version():
        try:
            return file.stat().st_mtime_ns
        except FileNotFoundError:
            return None

    before = version()
    with archive.start(lake) as build:
        # A step may be over before it is seen.
        ended = lambda: version() not in (before, None) or not build.is_running()  # noqa: E731
        wait_until(ended, "the build to reach " + file.name, timeout=600)
        build.kill()


def test_null_keys_and_a_damaged_object_fail_their_checks_and_block_no_other_data(tmp_path):
    archive, lake = MadeUpArchive(tmp_path), tmp_path / "lake"
    reading = {"kind": "reading", "vehicle_id": "V", "measured_at": START}
    archive.add([reading | {"extra": {"a": 1, "b": 1}}, reading | {"extra": {"b": 2, "c": 2}}])
    damaged = archive.add([{}])
    archive.add([{"kind": "arrival", "line_id": "A", "measured_at": START, "wait_s": -1}])

    assert archive.build(lake, status=1) == {
        ("keys_not_null", "stg_arrivals"): 1,
        ("keys_not_null", "mart_stop_arrivals"): 1,
        ("waits_in_range", "stg_arrivals"): 1,
        ("objects_readable", "archive"): 1,
    }
    assert not (lake / "marts").exists()
    with duckdb.connect(lake / "work/warehouse.duckdb", read_only=True) as warehouse:
        ((extra,),) = warehouse.sql("SELECT extra FROM stg_readings").fetchall()
    assert json.loads(extra) == {"a": 1, "b": 1, "c": 2}

    archive.build(lake, accept=True)
    archive.add([reading | {"vehicle_id": "W"}]).replace(damaged)
    assert archive.build(lake) == {}
    assert [row["vehicle_id"] for row in marts(lake)["mart_vehicle_daily"]] == ["V", "W"]


def test_an_empty_archive_gives_empty_marts(tmp_path):
    MadeUpArchive(tmp_path).build(tmp_path / "lake")
    assert list(marts(tmp_path / "lake").values()) == [[]] * 4

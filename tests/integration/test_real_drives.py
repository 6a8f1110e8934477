"""The trips and events of recorded drives."""

import csv
import json
import math
from collections import Counter
from datetime import timedelta
from itertools import pairwise

import pytest

from harness import ROOT, run, unique
from harness.drives import CANONICAL, QUICK_UPLINK, events_of, trips_of, wait_for_readings


def load(stack, agent, file, mapping):
    """Returns the id of the vehicle that now has the file's readings."""
    vehicle = unique(file.stem)
    form = [
        "--format",
        file.suffix[1:],
        "--mapping",
        ROOT / "tests" / "mappings" / f"{mapping}.toml",
    ]
    lines = run("waybill-edge", "normalize", *form, "--vehicle", vehicle, file).stdout.splitlines()
    records = [json.loads(line) | {"vehicle_id": vehicle} for line in lines]
    readings = [record for record in records if record["kind"] == "reading"]
    assert agent.post("canonical", readings).status == 202
    wanted = {"speed_kph", "latitude", "fuel_pct", "battery_pct", "odometer_km", "engine_rpm"}
    wait_for_readings(stack, vehicle, len({r["measured_at"] for r in readings if wanted & set(r)}))
    return vehicle


def with_times(file, folder):
    """The truck's recording has only the delay before each row."""
    rows = list(csv.reader(file.open()))
    now = 1_700_000_000
    timed = [
        [*rows[0], "time"],
        *([*row, f"{(now := now + float(row[3])):.3f}"] for row in rows[1:]),
    ]
    with (folder / file.name).open("w") as output:
        csv.writer(output).writerows(timed)
    return folder / file.name


@pytest.fixture
def agent(samples, gateway):
    return gateway([CANONICAL], extra=QUICK_UPLINK)


def path_km(stack, vehicle):
    """The length of the line through its positions, which trips do not use."""
    rows = [row for row in stack.readings(vehicle) if row["latitude"] is not None]
    east = math.cos(math.radians(rows[0]["latitude"]))
    points = [(row["latitude"], row["longitude"] * east) for row in rows]
    return 111.195 * sum(math.dist(a, b) for a, b in pairwise(points))


def test_two_calm_car_drives_are_a_trip_each_and_no_event(agent, stack, samples):
    drives = {"obd2-gnss-drive": "obd2-gnss-drive.csv", "envirocar": "envirocar/track_1.json"}
    for mapping, name in drives.items():
        vehicle = load(stack, agent, samples / "traces" / name, mapping)
        [trip] = trips_of(stack, vehicle)
        assert trip["distance_km"] == pytest.approx(path_km(stack, vehicle), rel=0.02)
        assert trip["top_speed_kph"] == max(r["speed_kph"] or 0 for r in stack.readings(vehicle))
        assert 0 < trip["idle_s"] < trip["duration_s"] / 10
        assert events_of(stack, vehicle) == []


def test_a_truck_whose_gauge_starts_near_zero_is_not_low_on_fuel(agent, stack, samples, tmp_path):
    file = with_times(samples / "traces" / "truck-fms-vss.csv", tmp_path)
    vehicle = load(stack, agent, file, "truck-fms-vss")
    odometer = [row["odometer_km"] for row in stack.readings(vehicle) if row["odometer_km"]]
    [trip] = trips_of(stack, vehicle)
    assert trip["distance_km"] == pytest.approx(odometer[-1] - odometer[0], rel=0.01)
    assert events_of(stack, vehicle) == []


def test_a_feed_that_freezes_and_jumps_gives_no_brake_for_the_jumps(agent, stack, samples):
    types = Counter()
    for file in sorted(samples.glob("traces/twizy/*.csv")):
        vehicle = load(stack, agent, file, "twizy")
        [trip] = trips_of(stack, vehicle)
        assert trip["distance_km"] == pytest.approx(path_km(stack, vehicle), rel=0.1)
        speeds = {row["measured_at"]: row["speed_kph"] for row in stack.readings(vehicle)}
        for event in events_of(stack, vehicle):
            types[event["type"]] += 1
            if event["type"] == "hard_brake":
                start = event["started_at"]
                assert speeds[start - timedelta(seconds=1)] != speeds[start]
    assert types == {"hard_brake": 3, "low_battery": 1}

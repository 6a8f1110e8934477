"""Readings made to order, and what detection makes of them."""

import json
from datetime import UTC, datetime, timedelta
from itertools import product

from harness.programs import ROOT, run
from harness.waiting import wait_until

CANONICAL = {
    "name": "canonical",
    "format": "json",
    "mapping": ROOT / "tests" / "mappings" / "canonical.toml",
    "listen": True,
}
QUICK_UPLINK = '[uplink]\ninterval = "20ms"'
YESTERDAY = datetime.now(UTC).replace(microsecond=0) - timedelta(days=1)


def at(second):
    return YESTERDAY + timedelta(seconds=second)


def reading(vehicle, when, metres_north=None, **signals):
    """`when` is a datetime or seconds for `at`; `metres_north` is from the centre of `circle`."""
    when = when if isinstance(when, datetime) else at(when)
    if metres_north is not None:
        signals |= {"latitude": 52.1 + metres_north / 111_195, "longitude": 5.1}
    return {"vehicle_id": vehicle, "measured_at": when.isoformat()} | signals


def hard_brake(vehicle, second=0):
    return [reading(vehicle, second + i, speed_kph=kph) for i, kph in enumerate([80, 78, 40])]


def circle(name, radius_m=100, **properties):
    return {
        "type": "Feature",
        "properties": {"name": name, "radius_m": radius_m} | properties,
        "geometry": {"type": "Point", "coordinates": [5.1, 52.1]},
    }


def add_geofence(stack, feature, *args, **options):
    return stack.waybill("geofence", "add", "-", *args, input=json.dumps(feature), **options)


def simulate(folder, *args):
    """A simulated fleet's payloads, its true readings and events, and its geofence."""
    truth, fences = folder / "truth.jsonl", folder / "fences.geojson"
    options = ["--print", "--fast", "--truth", truth, "--fences", fences]
    payloads = run("waybill-sim", "fleet", *options, *args).stdout
    lines = [json.loads(line) for line in truth.read_text().splitlines()]
    readings = [line for line in lines if line["kind"] == "reading"]
    events = [line for line in lines if line["kind"] == "event"]
    for event, key in product(events, ["started_at", "ended_at"]):
        event[key] = datetime.fromisoformat(event[key]) if key in event else None
    return payloads, readings, events, json.loads(fences.read_text())


def wait_for_readings(stack, like, count):
    query = "SELECT count(*) FROM api.readings WHERE vehicle_id LIKE %s"
    wait_until(lambda: stack.value(query, [like]) == count, f"{count} readings of {like}")


def send(stack, gateway, readings):
    """Posts new readings of one vehicle, and waits until detection has seen them."""
    vehicle = readings[0]["vehicle_id"]
    before = stack.value("SELECT count(*) FROM api.readings WHERE vehicle_id = %s", [vehicle])
    assert gateway.post("canonical", readings).status == 202
    wait_for_readings(stack, vehicle, before + len(readings))


def events_of(stack, like):
    query = (
        "SELECT * FROM api.events WHERE vehicle_id LIKE %s ORDER BY vehicle_id, started_at, type"
    )
    return stack.sql(query, [like])


def trips_of(stack, like):
    query = "SELECT * FROM api.trips WHERE vehicle_id LIKE %s ORDER BY vehicle_id, started_at"
    return stack.sql(query, [like])

"""The trips and events of recorded drives."""

import csv
import json

from harness import ROOT, run, unique
from harness.drives import CANONICAL, events_of, trips_of, wait_for_readings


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


def test_look(stack, gateway, samples, tmp_path):
    agent = gateway([CANONICAL], extra='[uplink]\ninterval = "20ms"')
    traces = samples / "traces"
    files = [
        (traces / "obd2-gnss-drive.csv", "obd2-gnss-drive"),
        (traces / "envirocar/track_1.json", "envirocar"),
        (with_times(traces / "truck-fms-vss.csv", tmp_path), "truck-fms-vss"),
    ]
    files += [(f, "twizy") for f in sorted(traces.glob("twizy/*.csv"))]
    for file, mapping in files:
        v = load(stack, agent, file, mapping)
        print(
            "==",
            v,
            stack.sql(
                "select min(measured_at)::text a, max(measured_at)::text b, max(speed_kph) s, max(odometer_km)-min(odometer_km) odo, (select sum(d) from (select 111.195*sqrt((latitude-lag(latitude) over w)^2+((longitude-lag(longitude) over w)*cos(radians(latitude)))^2) d from api.readings where vehicle_id=%s and latitude is not null window w as (order by measured_at)) x) gps from api.readings where vehicle_id=%s",
                [v, v],
            ),
        )
        for t in trips_of(stack, v):
            print("  trip", *[str(x) for x in list(t.values())[3:11]])
        for e in events_of(stack, v):
            print("  ", e["type"], e["started_at"], e["ended_at"], e["details"])
            print(
                "      ",
                [
                    r["speed_kph"]
                    for r in stack.sql(
                        "select speed_kph from api.readings where vehicle_id=%s and speed_kph is not null and measured_at between %s - interval '6s' and %s + interval '5s' order by measured_at",
                        [v, e["started_at"], e["started_at"]],
                    )
                ],
            )

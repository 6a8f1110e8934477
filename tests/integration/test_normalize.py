"""`waybill-edge normalize`, on real recordings and as a user runs it."""

import json

import pytest

from harness import ROOT, ford_payload, run

MAPPINGS = ROOT / "tests" / "mappings"


def normalize(form, file, *options, **how):
    done = run("waybill-edge", "normalize", "--format", form, *options, file, **how)
    return [json.loads(line) for line in done.stdout.splitlines()]


def mapped(form, mapping, file):
    return normalize(form, file, "--vehicle", "V", "--mapping", MAPPINGS / f"{mapping}.toml")


def of_kind(kind, records):
    return [record for record in records if record["kind"] == kind]


def test_a_long_stream_names_the_right_line_and_sums_up_what_it_left_out():
    lines = [json.dumps(ford_payload("V", at)) for at in range(5000)]
    lines[4000] = lines[4000][:30]
    lines[4500] = json.dumps(ford_payload("V", fuelLevelPct=250))
    done = run("waybill-edge", "normalize", "--format", "ford", "-", input="\n".join(lines))
    records = [json.loads(line) for line in done.stdout.splitlines()]
    assert len(of_kind("reading", records)) == 4999
    assert [reject["where"] for reject in of_kind("reject", records)] == ["line 4001"]
    assert 'Values left out: 1. The first: line 4501: "fuelLevelPct"' in done.stderr


@pytest.mark.parametrize(
    ("options", "text", "status", "message"),
    [
        (["--format", "ford", "-"], "nonsense", 1, "not a JSON object"),
        (["--format", "ford", "-"], "", 1, "is empty"),
        (["--format", "ford", "absent.json"], "", 1, "absent.json"),
        (["--format", "fod", "-"], "", 2, 'did you mean "ford"'),
        (["--format", "csv", "-"], "", 2, "needs a mapping"),
        (["--format", "ford", "--gtfs", "x.zip", "-"], "", 2, "takes no static GTFS"),
    ],
)
def test_a_failure_has_its_status_and_its_cause(options, text, status, message):
    assert message in run("waybill-edge", "normalize", *options, input=text, status=status).stderr


def test_garbled_dates_of_a_real_log_are_rejects(samples):
    records = mapped("csv", "twizy", samples / "traces" / "twizy" / "T1_03_29_2021.csv")
    assert (len(of_kind("reading", records)), len(of_kind("reject", records))) == (6179, 10)
    assert records[0]["measured_at"] == "2021-03-29T10:13:45.000Z"


def test_a_geojson_track_gives_a_reading_for_each_point(samples):
    readings = mapped("json", "envirocar", samples / "traces" / "envirocar" / "track_1.json")
    speeds = [reading["speed_kph"] for reading in readings if "speed_kph" in reading]
    assert (len(readings), len(speeds), max(speeds)) == (368, 367, 135.37)


def test_a_log_of_one_signal_a_row_gives_each_value(samples, tmp_path):
    header, *rows = (samples / "traces" / "truck-fms-vss.csv").read_text().splitlines()
    timed = [f"{header},time", *(f"{row},{1.7e9 + i}" for i, row in enumerate(rows))]
    (tmp_path / "truck.csv").write_text("\n".join(timed))
    records = mapped("csv", "truck-fms-vss", tmp_path / "truck.csv")
    assert not of_kind("reject", records)
    assert sum("speed_kph" in record for record in records) == 740
    assert sum("fuel_pct" in record for record in records) == 419


def test_an_openxc_trace_gives_its_speeds_and_its_position(samples):
    readings = normalize("openxc", samples / "oem" / "ford-openxc" / "trace.json", "--vehicle", "V")
    assert sum("speed_kph" in reading for reading in readings) == 57
    positions = [(r["latitude"], r["longitude"]) for r in readings if "latitude" in r]
    assert positions == [(40.77092, -73.953773)]


FORMATS = {"bmw": "bmw-app", "toyota": "toyota-connected", "smartcar": "smartcar"}
SIGNALS = ("odometer_km", "fuel_pct", "battery_pct", "latitude")


@pytest.mark.parametrize(
    ("name", "values", "last_time"),
    [
        ("bmw/G20-state", (1121, 80, None, 48.177334), "2023-01-04T14:57:06.348Z"),
        ("bmw/G26-state", (1121, None, 80, 48.177334), "2023-01-04T14:57:06.407Z"),
        ("bmw/G70-state", (1121, 10, 70, 48.177334), "2023-01-04T14:57:06.383Z"),
        ("bmw/I01_NOREX-state", (79165, None, 89, 12.3456), "2022-06-22T14:24:26.000Z"),
        ("bmw/I20-state", (1121, 10, 70, 48.177334), "2023-01-04T14:57:06.383Z"),
        ("toyota/v3_telemetry", (30420, 99, None, None), "2023-11-28T09:45:40.000Z"),
        ("toyota/v1_location_ok", (None, None, None, 51.5), "2023-11-27T07:42:41.000Z"),
        ("toyota/v1_global_remote_status", (30444, 92, None, 49), "2023-11-30T10:18:21.000Z"),
        ("smartcar/webhook-polestar_2_all", (42506.3, None, 89, 51.5), "2026-02-01T09:25:33.000Z"),
        ("smartcar/webhook-vw_id_4_all", (62041, None, 42, None), "2025-09-18T23:30:33.000Z"),
        ("smartcar/webhook-jaguar_ipace_all", (167336, None, 54, 51.5), "2025-12-08T01:34:15.000Z"),
    ],
)
def test_a_makers_real_payload_gives_its_values(samples, name, values, last_time):
    file = samples / "oem" / f"{name}.json"
    readings = normalize(FORMATS[file.parent.name], file, "--vehicle", "V")
    latest = {key: value for reading in readings for key, value in reading.items()}
    assert tuple(latest.get(signal) for signal in SIGNALS) == values
    assert latest["measured_at"] == last_time


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("bmw/F31-state", "0001-01-01"),
        ("toyota/v1_location_error", "invalid guid and vin mapping"),
        ("smartcar/webhook-vw_id_4_error", "VEHICLE_NOT_CAPABLE"),
    ],
)
def test_a_makers_real_error_is_a_reject_that_quotes_it(samples, name, reason):
    file = samples / "oem" / f"{name}.json"
    [reject] = normalize(FORMATS[file.parent.name], file, "--vehicle", "V", status=1)
    assert reason in reject["reason"]

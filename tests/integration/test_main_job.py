"""From a maker's payload or a recorded drive to rows."""

import csv
from datetime import UTC, datetime

import pytest

from harness import ROOT, unique, wait_until

PAYLOADS = {
    "ford": '{"vehicleId":"ID","timestamp":"2027-01-01T10:00:00Z","speedMph":62,'
    '"fuelLevelPct":55.5,"engineTempF":194,"latitude":52.09,"longitude":5.12,"ignitionOn":true}',
    "toyota": '{"vehicle_id":"ID","recorded_at_ms":1798797600000,"velocity_kmh":100,'
    '"fuel_ratio":0.555,"coolant_temp_c":90,"gps":{"lat":52.09,"lon":5.12},"engine_on":true}',
    "bmw": '{"fahrzeug_id":"ID","zeitstempel":"2027-01-01T11:00:00+01:00",'
    '"geschwindigkeit_kmh":100,"tankfuellung_prozent":55.5,"motortemperatur_c":90,'
    '"position":{"breite":52.09,"laenge":5.12},"zuendung":"AN"}',
}


def test_three_makers_give_the_same_reading(stack, gateway):
    van = gateway([{"name": maker, "format": maker, "listen": True} for maker in PAYLOADS])
    vehicles = {maker: unique(maker) for maker in PAYLOADS}
    for maker, payload in PAYLOADS.items():
        assert van.post(maker, payload.replace('"ID"', f'"{vehicles[maker]}"')).status == 202

    for maker, speed in {"ford": 99.78, "toyota": 100, "bmw": 100}.items():
        [row] = stack.readings(vehicles[maker], 1)
        assert row["source"] == maker
        assert row["measured_at"] == datetime(2027, 1, 1, 10, tzinfo=UTC)
        signals = ["speed_kph", "fuel_pct", "coolant_c", "latitude", "longitude"]
        assert [float(row[name]) for name in signals] == [speed, 55.5, 90, 52.09, 5.12]


def test_a_recorded_drive_matches_its_file_and_a_second_import_changes_nothing(
    stack, gateway, samples
):
    drive = samples / "traces" / "obd2-gnss-drive.csv"
    vehicle = unique("car")
    source = {
        "name": "drive",
        "format": "csv",
        "file": drive,
        "mapping": ROOT / "tests" / "mappings" / "obd2-gnss-drive.toml",
        "vehicle": vehicle,
    }
    gateway([source])
    rows = stack.readings(vehicle, 2843)

    with drive.open() as file:
        lines = list(csv.DictReader(file))
    assert len(rows) == len(lines) == 2843
    columns = {
        "lat": ("latitude", 1e-7),
        "lon": ("longitude", 1e-7),
        "speed_kmh": ("speed_kph", 0.01),
        "rpm": ("engine_rpm", 0.125),
        "coolant_c": ("coolant_c", 0.1),
        "fuel_pct": ("fuel_pct", 0.01),
    }
    for row, line in zip(rows, lines, strict=True):
        assert row["measured_at"].timestamp() == int(line["time_s"])
        for column, (signal, resolution) in columns.items():
            if line[column]:
                assert float(row[signal]) == pytest.approx(
                    float(line[column]), abs=resolution / 1.99
                )
            else:
                assert row[signal] is None

    again = gateway([source])
    delivered = "SELECT delivered FROM api.gateways WHERE gateway_id = %s"
    wait_until(lambda: stack.value(delivered, [again.name]) == 2843)
    stack.wait_until_loaded()
    assert stack.readings(vehicle) == rows

"""From a gateway to the views: repeats, merging, freshness and dead letters."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from harness import Gateway, ford_payload, unique, wait_until
from harness.gateway import FORD
from harness.producer import produce
from harness.wire import encode

KPH_PER_MPH = 1.609344


@pytest.fixture(scope="module")
def van(session_stack, tmp_path_factory):
    sources = [FORD, FORD | {"name": "second"}]
    folder = tmp_path_factory.mktemp("van")
    with Gateway(session_stack, folder, sources, extra="[uplink]\ninterval = 0") as gateway:
        yield gateway


def post(van, *payloads, source="ford"):
    assert van.post(source, list(payloads)).status == 202


def latest(stack, vehicle):
    rows = stack.sql("SELECT * FROM api.vehicles WHERE vehicle_id = %s", [vehicle])
    return rows[0] if rows else {}


def letters(stack, count, column, value):
    def found():
        rows = stack.sql(f"SELECT * FROM api.dead_letters WHERE {column} = %s ORDER BY id", [value])
        return len(rows) >= count and rows

    return wait_until(found, f"{count} dead letters")


def lag(stack, stage):
    status = json.loads(stack.waybill("status", "--json", status=None).stdout)
    return sum(row["lag"] for row in status["stages"] if row["stage"] == stage)


def test_a_repeat_adds_new_signals_and_changes_no_stored_value(stack, van):
    vehicle = unique("V")
    post(van, ford_payload(vehicle, 0, speedMph=10), ford_payload(vehicle, 5, speedMph=20))
    before = stack.readings(vehicle, 2)

    post(van, ford_payload(vehicle, 0, speedMph=99, fuelLevelPct=55.5), ford_payload(vehicle, 3))
    merged, between, last = stack.readings(vehicle, 3)
    assert merged == before[0] | {"fuel_pct": 55.5}
    assert merged["speed_kph"] == round(10 * KPH_PER_MPH, 2)
    assert between["received_at"] > merged["received_at"]
    assert last == before[1]


def test_only_a_replacing_replay_overwrites(stack, van):
    vehicle = unique("V")

    def load(headers, **signals):
        extra = [{"name": name, "number": value} for name, value in signals.items()]
        reading = {"measured_at_ms": 1_700_000_000_000, "extra": extra} | signals
        record = {"version": 1, "vehicle_id": vehicle, "source": "ford", "readings": [reading]}
        produce(
            stack, "waybill.telemetry", van.name, [encode("telemetry", record)], vehicle, headers
        )

    load({}, speed_kph=1, fuel_pct=1)
    (first,) = stack.readings(vehicle, 1)
    load({"pass": "replay"}, fuel_pct=2)
    load({"pass": "replace"}, speed_kph=3)
    replaced = first | {"speed_kph": 3, "extra": {"speed_kph": 3, "fuel_pct": 1}}
    wait_until(lambda: stack.readings(vehicle) == [replaced])
    assert (latest(stack, vehicle)["speed_kph"], latest(stack, vehicle)["fuel_pct"]) == (3, 1)


def test_every_shipment_sent_again_changes_nothing(stack, gateway):
    sender, vehicle = gateway(), unique("V")
    post(sender, *(ford_payload(vehicle, second) for second in range(50)), {"vehicleId": vehicle})
    ledger = "SELECT accepted, delivered, unaccounted FROM api.gateways WHERE gateway_id = %s"
    balanced = [{"accepted": 51, "delivered": 51, "unaccounted": 0}]

    def state():
        wait_until(lambda: stack.sql(ledger, [sender.name]) == balanced)
        return (
            stack.readings(vehicle, 50),
            latest(stack, vehicle) | {"freshness": None},
            letters(stack, 1, "gateway_id", sender.name),
        )

    before = state()
    duplicates = 'waybill_load_readings_total{outcome="duplicate"}'
    counted = stack.metric("load", duplicates)
    sent = [message.value() for message in stack.read_topic("waybill.raw", sender.name)]
    produce(stack, "waybill.raw", sender.name, reversed(sent))
    wait_until(lambda: stack.metric("load", duplicates) >= counted + 50)
    wait_until(lambda: lag(stack, "unpack") == 0 and lag(stack, "load") == 0)
    assert state() == before


def test_a_reading_five_years_on_is_a_dead_letter_and_moves_nothing(stack, van):
    vehicle = unique("V")
    outlier = datetime.now(UTC) + timedelta(days=5 * 365)
    post(van, ford_payload(vehicle, 0), ford_payload(vehicle, outlier), ford_payload(vehicle, 2))

    rows = stack.readings(vehicle, 2)
    (letter,) = letters(stack, 1, "vehicle_id", vehicle)
    assert len(rows) == 2
    assert latest(stack, vehicle)["measured_at"] == rows[1]["measured_at"]
    assert (letter["gateway_id"], letter["source"], letter["format"]) == (van.name, "ford", "ford")
    assert json.loads(letter["payload"])["measured_at"].startswith(str(outlier.year))


def test_the_newest_value_of_each_signal_wins_across_sources(stack, van):
    vehicle = unique("V")
    post(van, ford_payload(vehicle, 10, speedMph=0), ford_payload(vehicle, 1, fuelLevelPct=80))
    stack.readings(vehicle, 2)
    post(van, ford_payload(vehicle, 5, fuelLevelPct=70, engineTempF=194), source="second")
    newest = stack.readings(vehicle, 3)[-1]

    view = latest(stack, vehicle)
    assert (view["speed_kph"], view["fuel_pct"], view["coolant_c"]) == (0, 70, 90)
    assert view["latitude"] is None
    for column in ("source", "measured_at", "received_at"):
        assert view[column] == newest[column]


def test_latest_values_move_the_live_view_alone_and_set_its_freshness(stack, van):
    vehicle = unique("V")
    measured = datetime.now(UTC).replace(microsecond=0) - timedelta(seconds=8)
    post(van, ford_payload(vehicle, measured))
    stack.readings(vehicle, 1)
    assert latest(stack, vehicle)["freshness"] == "delayed"
    sent = [message.value() for message in stack.read_topic("waybill.raw", van.name)]

    # The same parcels as latest values, with the arrival time in the test's hands.
    stack.sql("DELETE FROM vehicles WHERE vehicle_id = %s", [vehicle])
    arrival = {"received_at": str(int(measured.timestamp() * 1000) + 5000)}
    produce(stack, "waybill.live", van.name, [b"nonsense", *sent], headers=arrival)
    wait_until(lambda: latest(stack, vehicle).get("freshness") == "live")
    assert len(stack.readings(vehicle)) == 1

    silence = "UPDATE vehicles SET received_at = now() - interval '61 s' WHERE vehicle_id = %s"
    stack.sql(silence, [vehicle])
    assert latest(stack, vehicle)["freshness"] == "stale"


def test_dates_scattered_over_decades_make_few_partitions(stack, van):
    vehicle = unique("V")
    now = datetime.now(UTC).replace(microsecond=0)
    dates = [now - timedelta(days=days) for days in [*range(20), *range(20, 3650, 5)]]
    post(van, *(ford_payload(vehicle, date) for date in dates))
    assert [row["measured_at"] for row in stack.readings(vehicle, len(dates))] == sorted(dates)
    tables = """SELECT count(DISTINCT r.tableoid) FROM readings r JOIN tracks t ON t.id = track
                WHERE vehicle_id = %s"""
    assert stack.value(tables, [vehicle]) <= 22


def test_a_future_version_and_nonsense_are_dead_letters_that_block_nothing(stack, gateway):
    newer = gateway()
    run = {"run": 1, "source": "ford", "accepted": 3, "closed": True}
    parcel = {"run": 1, "first": 1, "count": 3, "version": 999, "body": list(b"from the future")}
    future = encode("envelope", {"manifest": [run], "parcels": [parcel]})
    produce(stack, "waybill.raw", newer.name, [future, b"\xff\x00 nonsense", future])
    vehicle = unique("V")
    post(newer, ford_payload(vehicle))
    stack.readings(vehicle, 1)

    found = {row["kind"]: row for row in letters(stack, 2, "gateway_id", newer.name)}
    assert found["message"]["payload"] == b"\xff\x00 nonsense"
    assert b"from the future" in found["parcel"]["payload"]
    assert "999" in found["parcel"]["reason"]
    ledger = "SELECT accepted, delivered, unaccounted FROM api.gateways WHERE gateway_id = %s"
    balanced = [{"accepted": 4, "delivered": 4, "unaccounted": 0}]
    wait_until(lambda: stack.sql(ledger, [newer.name]) == balanced)


def test_a_record_that_postgres_refuses_is_set_aside_and_its_neighbours_load(stack, van):
    prefix = unique("V")
    poison = f"{prefix}-13"
    stack.sql(f"ALTER TABLE tracks ADD CONSTRAINT poison CHECK (vehicle_id <> '{poison}')")
    try:
        post(van, *(ford_payload(f"{prefix}-{number}") for number in range(40)))
        count = "SELECT count(*) FROM api.readings WHERE vehicle_id LIKE %s"
        wait_until(lambda: stack.value(count, [prefix + "%"]) == 39)
        refused = "SELECT * FROM api.dead_letters WHERE position(%s::bytea IN payload) > 0"
        (letter,) = wait_until(lambda: stack.sql(refused, [prefix.encode()]))
    finally:
        stack.sql("ALTER TABLE tracks DROP CONSTRAINT poison")
    assert poison.encode() in letter["payload"]
    assert letter["place"] == "waybill.telemetry"
    assert "poison" in letter["reason"]

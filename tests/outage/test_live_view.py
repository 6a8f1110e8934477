"""The map goes on while `load` is held up in the history."""

import signal
import time
from contextlib import contextmanager

import psycopg
from confluent_kafka import Producer

from harness import ford_payload, unique, wait_until
from harness.wire import decode

SPEED = "SELECT speed_kph FROM api.vehicles WHERE vehicle_id = %s"


@contextmanager
def history_held_up(stack):
    with psycopg.connect(stack.db_url) as blocker:
        blocker.execute("LOCK tracks IN SHARE MODE")
        yield


def test_the_map_is_ahead_of_a_history_that_is_held_up(stack, gateway, note):
    ours, theirs = unique("van"), unique("van")
    van = gateway(vehicles=ours, extra='[uplink]\ninterval = "100ms"')
    with history_held_up(stack):
        assert van.post("ford", ford_payload(ours, 10, speedMph=10)).status == 202
        wait_until(lambda: stack.value(SPEED, [ours]) == 16.09)
        more = [ford_payload(theirs), ford_payload(ours, 20, speedMph=20), ford_payload(ours, 15)]
        assert van.post("ford", more).status == 202
        wait_until(lambda: stack.value(SPEED, [ours]) == 32.19)
        assert stack.sql(SPEED, [theirs]) == []
        assert stack.readings(ours) == []
    released = time.monotonic()
    assert [row["speed_kph"] for row in stack.readings(ours, 3)] == [16.09, 48.28, 32.19]
    assert stack.value(SPEED, [ours]) == 32.19
    note(3, 3, 0, time.monotonic() - released)


def test_a_value_that_overtook_another_for_its_instant_gives_way(stack, gateway):
    vehicle = unique("van")
    van = gateway(extra='[uplink]\ninterval = "100ms"')
    with stack.down("unpack", number=signal.SIGTERM):
        for mph in [10, 20]:
            assert van.post("ford", ford_payload(vehicle, speedMph=mph)).status == 202
            wait_until(lambda: van.status()["backlog"]["records"] == 0)
        # The second alone goes ahead, as latest values do.
        shipments = stack.read_topic("waybill.raw", van.name)
        second = [m for m in shipments if decode("envelope", [m.value()])[0].get("parcels")][-1]
        producer = Producer({"bootstrap.servers": stack.kafka})
        producer.produce("waybill.live", second.value(), van.name, headers=second.headers())
        producer.flush()
        wait_until(lambda: stack.value(SPEED, [vehicle]))
    assert stack.readings(vehicle, 1)[0]["speed_kph"] == 16.09
    wait_until(lambda: stack.value(SPEED, [vehicle]) == 16.09)


def test_a_refused_reading_stays_off_the_map_when_its_gateway_is_allowed_more(stack, gateway):
    ours, theirs = unique("van"), unique("van")
    van = gateway(vehicles=ours, extra='[uplink]\ninterval = "100ms"')
    with history_held_up(stack):
        assert van.post("ford", ford_payload(theirs)).status == 202
        wait_until(lambda: van.status()["backlog"]["records"] == 0)
        stack.waybill("gateway", "set", van.name, "--vehicles", "*")
        assert van.post("ford", ford_payload(ours)).status == 202
        wait_until(lambda: stack.value(SPEED, [ours]))
        assert stack.sql(SPEED, [theirs]) == []

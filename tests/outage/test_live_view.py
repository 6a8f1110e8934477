"""The map goes on while `load` is held up in the history."""

import time
from contextlib import contextmanager

import psycopg

from harness import ford_payload, unique, wait_until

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

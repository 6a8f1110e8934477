import threading

from harness.gateway import ford_payload
from harness.waiting import wait_until


class Feeder:
    """Posts readings to gateways all through a `with` block, whether or not they are running.

    `accepted` is every (vehicle, second) that was answered with 202, and `offered` all that were
    sent. `fields` gives more of a payload for a second.
    """

    def __init__(self, vehicles_by_gateway, fields=lambda second: {}):
        self.vehicles_by_gateway = vehicles_by_gateway
        self.fields = fields
        self.accepted = set()
        self.offered = set()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._feed)

    def _feed(self):
        second = 0
        while not self._stopping.wait(0.03):
            for gateway, vehicles in self.vehicles_by_gateway.items():
                keys = {(vehicle, second) for vehicle in vehicles}
                self.offered |= keys
                body = [ford_payload(v, second, **self.fields(second)) for v in vehicles]
                if gateway.post("ford", body).status == 202:
                    self.accepted |= keys
            second += 1

    def wait_for_more(self, count=50):
        """Returns how many were accepted by then."""
        target = len(self.accepted) + count
        wait_until(lambda: len(self.accepted) >= target, "the gateways to accept more")
        return target

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._thread.join()


def stored_count(stack):
    return stack.value("SELECT count(*) FROM api.readings")


def keeps_flowing(stack, feeder):
    """Waits until readings that are posted from now on have reached the database."""
    target = feeder.wait_for_more()
    wait_until(lambda: stored_count(stack) >= target, "new readings in the database")


def assert_all_arrived_once(stack, feeder):
    """For a private stack that only this feeder has fed."""
    origin = ford_payload("any")["timestamp"]

    def stored():
        rows = stack.sql(
            "SELECT vehicle_id, extract(epoch FROM measured_at - %s::timestamptz)::int AS second"
            " FROM api.readings",
            [origin],
        )
        return [(row["vehicle_id"], row["second"]) for row in rows]

    def settled():
        assert not feeder.accepted - set(stored())
        audit = stack.audit()
        assert audit["accepted"] == audit["delivered"] == len(stored()), audit
        return audit

    audit = wait_until(settled, timeout=180)
    assert (audit["buffered"], audit["evicted"], audit["unaccounted"]) == (0, 0, 0)
    stack.waybill("audit")
    rows = stored()
    assert len(rows) == len(set(rows))
    assert set(rows) <= feeder.offered
    assert stack.sql("SELECT reason FROM api.dead_letters") == []

"""A gateway that is fed all through a fault, and the verdict on what was stored."""

import json
import os
import time
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

from harness import unique, wait_until
from harness.feeder import Feeder
from harness.gateway import FORD
from harness.link import Link
from harness.transit import feed, stop, update

ORIGIN = datetime.now(UTC).replace(microsecond=0) - timedelta(days=1)
PATIENCE_S = int(os.environ.get("WAYBILL_PATIENCE_S", "240"))
POSTS_A_SECOND = 30


def fields(second):
    return {
        "timestamp": (ORIGIN + timedelta(seconds=second)).isoformat(),
        "fuelLevelPct": second % 97,
    }


def audited(stack, gateway_name):
    """One gateway's totals, from `waybill audit`."""
    return {entry["gateway_id"]: entry for entry in stack.audit()["gateways"]}.get(gateway_name)


def buffer_in(folder):
    return f'[buffer]\npath = "{folder}/buffer.db"'


class Trial:
    """Names of its own keep it apart from all else on the stack. A context manager."""

    def __init__(self, stack, enrol, note, extra=""):
        self.stack, self.note = stack, note
        self.vehicles = [unique("van") for _ in range(3)]
        self.feed = unique("feed")
        self.delays = []
        sources = [FORD, {"name": self.feed, "format": "gtfs-rt", "listen": True}]
        extra = f'[uplink]\ninterval = "100ms"\n{extra}'
        self.gateway = enrol(sources, stack=stack, extra=extra, start=False)
        self.feeder = Feeder({self.gateway: self.vehicles}, fields)
        self._running = ExitStack()
        self._feeding = ExitStack()

    def __enter__(self):
        log = self.gateway.folder / "link.log"
        self.link = Link(self.stack.ports["mosquitto"], "--period", "2s", log=log)
        self._running.enter_context(self.link).carry(self.gateway)
        self.gateway.start()
        self._running.enter_context(self._feeding).enter_context(self.feeder)
        return self

    def __exit__(self, *_):
        self._running.close()

    def stop_feeding(self):
        self._feeding.close()

    def feed_for(self, seconds):
        """Waits for as many posts as take that long, at the least."""
        self.report_delay()
        self.feeder.wait_for_more(round(seconds * POSTS_A_SECOND * len(self.vehicles)))

    def is_refused(self):
        """Waits until the agent turns posts away."""
        feeder = self.feeder
        before = len(feeder.offered) - len(feeder.accepted)
        wait_until(lambda: len(feeder.offered) - len(feeder.accepted) > before + 30, timeout=240)

    def report_delay(self):
        at, delay = int(ORIGIN.timestamp()), len(self.delays)
        message = feed(at, update(f"trip-{delay}", stop("A", time=at + 60, delay=delay)))
        wait_until(lambda: self.gateway.post(self.feed, message).status == 202)
        self.delays.append(delay)

    def stored(self):
        rows = self.stack.sql(
            "SELECT vehicle_id, date_part('epoch', measured_at - %s)::int AS second, fuel_pct"
            " FROM api.readings WHERE vehicle_id = ANY(%s)",
            [ORIGIN, self.vehicles],
        )
        found = {(row["vehicle_id"], row["second"]) for row in rows}
        wrong = [row for row in rows if row["fuel_pct"] != fields(row["second"])["fuelLevelPct"]]
        if len(found) < len(rows) or wrong or not found <= self.feeder.offered:
            raise RuntimeError(f"rows are repeated, made up or wrong: {wrong[:3]}")
        return found

    def is_archived(self):
        """Waits until the archive is sound, and holds the very readings that are stored."""

        def archived():
            export = ["archive", "export", "--records", "--gateway", self.gateway.name]
            lines = self.stack.waybill(*export, "--source", "ford").stdout.splitlines()
            return {
                (r["vehicle_id"], (datetime.fromisoformat(r["measured_at"]) - ORIGIN).seconds)
                for r in map(json.loads, lines)
            }

        wait_until(lambda: archived() == self.stored(), timeout=PATIENCE_S)
        self.stack.waybill("archive", "verify")

    def flows(self):
        """Waits until a reading that is posted from now on is in the database."""
        self.feed_for(0.1)
        newest = max(self.feeder.accepted.copy(), key=lambda key: key[1])
        wait_until(lambda: newest in self.stored(), "a new reading's row", PATIENCE_S)

    def recovers(self):
        """Call it as the fault ends. Nothing more is posted, and all must arrive."""
        ended = time.monotonic()
        self.report_delay()
        self.stop_feeding()
        self.settles(since=ended)

    def settles(self, since, evicted=0, vanished=frozenset()):
        """Judges by the rows, and then has the audit agree. `vanished` went with a dead card."""

        def has_all_rows():
            missing = len(self.feeder.accepted - vanished - self.stored())
            assert missing == evicted, f"{missing} acknowledged readings are missing"
            network = self.stack.sql(
                "SELECT count, mean_s FROM api.delay_windows"
                " WHERE source = %s AND dimension = 'network'",
                [self.feed],
            )
            count = len(self.delays)
            assert network == [{"count": count, "mean_s": sum(self.delays) / count}]
            return True

        def audit_agrees():
            totals = audited(self.stack, self.gateway.name)
            # Each feed message is a delay and a snapshot.
            assert totals["delivered"] == len(self.stored()) + 2 * len(self.delays), totals
            assert (totals["buffered"], totals["unaccounted"]) == (0, 0), totals
            assert totals["evicted"] == evicted, totals
            return totals

        wait_until(has_all_rows, timeout=PATIENCE_S)
        recovery_s = time.monotonic() - since
        totals = wait_until(audit_agrees, timeout=PATIENCE_S)
        letters = "SELECT reason FROM api.dead_letters WHERE gateway_id = %s"
        assert self.stack.sql(letters, [self.gateway.name]) == []
        stored = len(self.feeder.accepted & self.stored())
        self.note(len(self.feeder.accepted), stored, totals["evicted"], recovery_s)

"""The archive alone is enough; and what retention takes."""

import shutil
import time
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

import pytest

from harness import ROOT, ford_payload, wait_until
from harness.drives import add_geofence, simulate
from harness.producer import produce
from harness.s3 import S3
from harness.transit import feed, stop, update, wait_until_windowed

SOURCES = [
    {"name": "ford", "format": "ford", "listen": True},
    {"name": "buses", "format": "gtfs-rt", "listen": True},
]
AT_ONCE = "[uplink]\ninterval = 0"
# Each view, less the columns that a database numbers for itself or fills from its clock.
VIEWS = {
    "readings": ["track"],
    # Latest values reach the live view ahead of their shipment, and are not archived.
    "vehicles": ["changed_in", "freshness", "received_at"],
    "events": [],
    "trips": [],
    "delay_windows": ["closed"],
    "ledger": [],
    "geofences": ["id"],
    "dead_letters": ["id", "replayed_at"],
    "gateways": ["last_contact_at", "backlog_bytes", "shipments", "bytes_received"],
}


def everything(stack):
    query = "SELECT to_jsonb(v) - %s::text[] AS row FROM api.{} v ORDER BY 1"
    state = {view: stack.sql(query.format(view), [own]) for view, own in VIEWS.items()}
    return state | {
        "waiting": stack.sql("SELECT reason FROM dead_letters WHERE replayed_at IS NULL ORDER BY 1")
    }


def post(van, source, *payloads):
    for payload in payloads:
        assert van.post(source, payload).status == 202


def delays(at, *seconds):
    return feed(at, *(update(f"T{n}", stop("S1", delay=s)) for n, s in enumerate(seconds)))


def settle(stack, van):
    """Ends the agent once all that it took in has passed every stage but the archive."""
    wait_until_windowed(stack, van)
    van.kill()
    behind = (
        "SELECT coalesce(sum(next_offset), 0) FROM api.stage_lag WHERE stage = %s AND topic = %s"
    )
    for stage, topic in [("unpack", "raw"), ("load", "telemetry"), ("load", "dlq")]:
        count = len(stack.read_topic(f"waybill.{topic}"))
        wait_until(lambda a=(stage, f"waybill.{topic}"), n=count: stack.value(behind, a) >= n)


def open_gaps(stack):
    return [gap["stage"] for gap in stack.audit()["gaps"]]


def wipe(stack, *servers):
    stack.stop()
    for server in servers:
        shutil.rmtree(stack.folder / server)
    stack.start()


@pytest.fixture(params=["folder", "s3"])
def archive_keys(request, tmp_path):
    with ExitStack() as cleanup:
        yield cleanup.enter_context(S3(tmp_path)).settings() if request.param == "s3" else ""


def test_replay_restores_everything_from_the_archive_alone(
    private_stack, gateway, archive_keys, tmp_path
):
    # With this interval, only a request or a stop makes the archiver write.
    stack = private_stack(config=f'[archive]\ninterval = "1h"\n{archive_keys}')
    drive = ["--vehicles", 6, "--duration", "40m", "--maker", "ford", "--prefix", "V"]
    payloads, _, _, fence = simulate(tmp_path, *drive)
    payloads = payloads.encode().splitlines(keepends=True)
    add_geofence(stack, fence)
    stack.waybill("rebuild")
    van = gateway(SOURCES, stack=stack, vehicles="V*", feeds="buses", extra=AT_ONCE)

    now = int(time.time())
    post(van, "ford", b"".join(payloads[::2]), ford_payload("REFUSED"), b"not JSON")
    post(van, "buses", delays(now - 3600, 60, 120), delays(now, 0, 30, 400))
    wait_until_windowed(stack, van)
    stack.waybill("archive", "list")

    post(van, "ford", b"".join(payloads[1::2]), ford_payload("V-kph", speedMph=50))
    post(van, "ford", {"vin": "V-renamed", "timestamp": "2026-01-01T00:00:00Z", "speedMph": 9})
    wait_until_windowed(stack, van)
    stack.kill("archive")

    corrected = tmp_path / "ford.toml"
    shipped = (ROOT / "shared/formats/mappings/ford.toml").read_text()
    corrected.write_text(shipped.replace('"vehicleId"', '"vin"'))
    wait_until(lambda: stack.value("SELECT count(*) FROM dead_letters") == 3)
    stack.waybill("dlq", "replay", "--mapping", corrected)
    since = datetime.now(UTC).isoformat()
    post(van, "ford", ford_payload("V-kph", 1, speedMph=50))
    stack.readings("V-kph", 2)
    corrected.write_text(shipped.replace('"mph"', '"km/h"'))
    stack.waybill(
        "replay", "--source", "ford", "--from", since, "--mapping", corrected, "--replace"
    )

    stack.waybill("gateway", "set", van.name, "--vehicles", "*", "--feeds", "buses")
    post(van, "ford", ford_payload("LAST"))
    settle(stack, van)
    stack.sql("UPDATE gateways SET revoked_at = now()")
    resent = [message.value() for message in stack.read_topic("waybill.raw")]
    produce(stack, "waybill.raw", van.name, [max(resent, key=len)])
    wait_until(lambda: stack.value("SELECT count(*) FROM dead_letters WHERE kind = 'parcel'"))
    before = everything(stack)
    assert all(before.values()), before.keys()
    assert "geofence_exit" in {event["row"]["type"] for event in before["events"]}
    assert [row["speed_kph"] for row in stack.readings("V-kph")] == [80.47, 50]
    assert stack.value("SELECT count(*) FROM alerts") > 0

    wipe(stack, "postgres", "kafka")
    assert not any(everything(stack).values())
    for _ in range(2):
        assert "object 1 of" in stack.waybill("replay").stderr
        assert everything(stack) == before
    assert stack.audit()["unaccounted"] == 0
    assert stack.sql("SELECT * FROM alerts") == []
    assert "damaged: 0" in stack.waybill("archive", "verify").stdout


@pytest.mark.slow
def test_losing_postgres_alone_repeats_no_alert_and_loses_no_fence_event(
    private_stack, gateway, tmp_path
):
    stack = private_stack()
    drive = ["--vehicles", 6, "--duration", "40m", "--maker", "ford", "--prefix", "V"]
    payloads, _, _, fence = simulate(tmp_path, *drive)
    add_geofence(stack, fence)
    stack.waybill("rebuild")
    van = gateway(SOURCES, stack=stack, extra=AT_ONCE)
    post(van, "ford", payloads.encode())
    settle(stack, van)
    stack.waybill("archive", "list")
    before = everything(stack)
    assert "geofence_exit" in {event["row"]["type"] for event in before["events"]}

    wipe(stack, "postgres")
    stack.wait_until_loaded()
    stack.waybill("replay")
    after = everything(stack)
    for view in "readings", "events", "trips":
        assert after[view] == before[view]
    assert stack.sql("SELECT * FROM alerts") == []


def test_retention_counts_from_arrival_and_a_replay_closes_gaps(private_stack, gateway):
    stack = private_stack()
    van = gateway(SOURCES, stack=stack, extra=AT_ONCE)
    now = datetime.now(UTC)
    days = [timedelta(days=count) for count in range(7)]
    post(van, "ford", *(ford_payload("OLD", now - days[ago]) for ago in (6, 5, 4)), b"{")
    post(van, "buses", delays(int((now - days[6]).timestamp()), 60))
    settle(stack, van)

    # As if all that had arrived three days ago. Then a backlog arrives.
    for table in ("readings", "dead_letters", "window_inputs"):
        stack.sql(f"UPDATE {table} SET received_at = %s", [now - days[3]])
    long_ago = str(int((now - days[3]).timestamp() * 1000))
    produce(stack, "waybill.raw", van.name, [b"not a shipment"], headers={"received_at": long_ago})
    van.start()
    # It is no part of one day, most of the next, half of the next and all of the last.
    post(van, "ford", [ford_payload("BACKLOG", now - days[ago]) for ago in (5, 4, 3)])
    post(van, "ford", ford_payload("ALSO", now - days[5]))
    post(van, "buses", delays(int((now - days[3]).timestamp()), 90))
    settle(stack, van)
    objects = stack.waybill("archive", "list").stdout.split()

    text = stack.config.read_text()
    for table in ("archive", "postgres"):
        text = text.replace(f"[{table}]\n", f'[{table}]\nretention = "2d"\n')
    assert len(stack.readings("OLD")) == 3
    stack.config.write_text(text)
    stack.kill("retention")
    wait_until(lambda: "readings" in stack.log("retention"), "retention to have run")
    assert [len(stack.readings(name)) for name in ("OLD", "BACKLOG", "ALSO")] == [0, 3, 1]
    assert stack.sql("SELECT DISTINCT max_s FROM api.delay_windows") == [{"max_s": 90}]
    assert stack.value("SELECT count(*) FROM dead_letters") == 0
    kept = stack.waybill("archive", "list").stdout.split()
    assert set(objects) - set(kept) == {objects[0]}

    gap = """INSERT INTO stage_gaps (stage, topic, partition, cause, first_offset, after)
             VALUES (%s, 'waybill.raw', 0, 'retention', 0, now() - interval '1 hour')"""
    for stage in ("unpack", "archive"):
        stack.sql(gap, [stage])
    stack.waybill("replay", "--from", now.isoformat())
    assert open_gaps(stack) == ["unpack", "archive"]

    damaged = stack.folder / "archive" / kept[0]
    sound = damaged.read_bytes()
    damaged.write_bytes(sound[:-1])
    for command in (["archive", "verify"], ["replay"]):
        assert kept[0] in stack.waybill(*command, status=1).stderr
    assert open_gaps(stack) == ["unpack", "archive"]

    damaged.write_bytes(sound)
    stack.waybill("replay")
    assert open_gaps(stack) == ["archive"]
    assert len(stack.readings("OLD")) == 3

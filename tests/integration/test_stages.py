"""The stage runner, `setup` and the audit, on a stack that these tests may spoil."""

import json
import signal
import time

import pytest
from confluent_kafka import OFFSET_END, TopicPartition
from confluent_kafka.admin import AdminClient, AlterConfigOpType, ConfigEntry, ConfigResource

from harness import Process, Stack, ford_payload, free_port, http, to_toml, unique, wait_until
from harness.producer import produce
from harness.wire import encode

TELEMETRY = "waybill.telemetry"


@pytest.fixture(scope="module")
def own_stack(tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("stack"), config="[kafka]\npartitions = 1") as stack:
        yield stack


@pytest.fixture
def stack(own_stack):
    return own_stack


@pytest.fixture
def admin(stack):
    return AdminClient({"bootstrap.servers": stack.kafka})


@pytest.fixture
def van(gateway):
    return gateway(extra="[uplink]\ninterval = 0")


def send(van, vehicle, *seconds):
    assert van.post("ford", [ford_payload(vehicle, second) for second in seconds]).status == 202


def finish(futures):
    return [future.result(90) for future in futures.values()]


def manifest(whole=False, **run):
    return encode("envelope", {"manifest": [{"source": "ford"} | run], "whole_manifest": whole})


def numbers(first, last):
    return {"first": first, "last": last}


def close_gaps(stack):
    assert stack.waybill("audit", "--close-gaps").stdout.endswith("accounted for.\n")


def test_a_worker_that_has_been_replaced_cannot_commit(stack, van):
    vehicle = unique("V")
    send(van, vehicle, 0)
    stack.readings(vehicle, 1)
    # Each reading notes who owned the partition, according to the transaction that wrote it.
    stack.sql("""
        CREATE TABLE writers (owner bigint);
        CREATE FUNCTION note_writer() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
          INSERT INTO writers SELECT owner FROM stage_offsets WHERE topic = 'waybill.telemetry';
          RETURN NULL;
        END $$;
        CREATE TRIGGER note AFTER INSERT ON readings FOR EACH ROW EXECUTE FUNCTION note_writer()""")
    stack.sql("UPDATE stage_offsets SET owner = 42 WHERE topic = %s", [TELEMETRY])
    send(van, vehicle, 1)

    assert len(stack.readings(vehicle, 2)) == 2
    (writer,) = stack.sql("SELECT owner FROM writers")
    assert writer["owner"] != 42
    assert "another worker has taken over" in stack.log("load")
    stack.sql("DROP FUNCTION note_writer CASCADE")


def test_stages_outlive_their_connections_to_postgres(stack, van):
    vehicle = unique("V")
    workers = [stack.pid("load"), stack.pid("unpack")]
    ended = (
        "SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity WHERE application_name = %s"
    )
    assert stack.value(ended, ["waybill"]) >= 2
    send(van, vehicle, 0)
    assert len(stack.readings(vehicle, 1)) == 1
    assert [stack.pid("load"), stack.pid("unpack")] == workers


def test_what_retention_took_unread_fails_the_audit(stack, van, admin):
    lost, kept = unique("V"), unique("V")
    with stack.down("load", number=signal.SIGTERM):
        send(van, lost, 0)
        message = wait_until(lambda: stack.read_topic(TELEMETRY, lost))[0]
        behind = json.loads(stack.waybill("status", "--json", status=None).stdout)["stages"]
        assert [s["lag"] > 0 for s in behind if s["topic"] == TELEMETRY] == [True]
        finish(admin.delete_records([TopicPartition(TELEMETRY, 0, OFFSET_END)]))
    send(van, kept, 0)
    stack.readings(kept, 1)

    (gap,) = json.loads(stack.waybill("audit", "--json", status=1).stdout)["gaps"]
    assert (gap["stage"], gap["topic"], gap["cause"]) == ("load", TELEMETRY, "retention")
    assert gap["first_offset"] <= message.offset() <= gap["last_offset"]
    close_gaps(stack)


@pytest.mark.parametrize("stored_offset", [1, 1000], ids=["overtaken", "past its end"])
def test_a_wiped_topic_is_noticed_and_read_from_its_start(stack, van, admin, stored_offset):
    vehicle = unique("V")
    send(van, vehicle, 0)
    stack.readings(vehicle, 1)
    reading = stack.read_topic(TELEMETRY, vehicle)[0]
    with stack.down("load", "unpack", number=signal.SIGTERM):
        finish(admin.delete_topics([TELEMETRY]))
        wait_until(lambda: "created" in stack.waybill("setup", status=None).stderr)
        stack.sql(
            "UPDATE stage_offsets SET next_offset = %s WHERE topic = %s", [stored_offset, TELEMETRY]
        )
        stack.sql("TRUNCATE readings")
        produce(stack, TELEMETRY, van.name, [reading.value()], key=vehicle)

    assert len(stack.readings(vehicle, 1)) == 1
    assert [gap["cause"] for gap in stack.audit()["gaps"]] == ["replaced"]
    close_gaps(stack)


def test_setup_grows_topics_and_keeps_them_safe(stack, van, admin):
    def configure(name, value):
        entry = ConfigEntry(name, value, incremental_operation=AlterConfigOpType.SET)
        resource = ConfigResource("topic", "waybill.raw", incremental_configs=[entry])
        finish(admin.incremental_alter_configs([resource]))
        wait_until(lambda: setting(name) == value)

    def setting(name):
        return finish(admin.describe_configs([ConfigResource("topic", "waybill.raw")]))[0][
            name
        ].value

    configure("cleanup.policy", "compact")
    assert "cleanup.policy=compact" in stack.waybill("setup", status=2).stderr
    configure("cleanup.policy", "delete")
    configure("flush.messages", "1000")

    vehicles = [unique("V") for _ in range(12)]
    van.post("ford", [ford_payload(vehicle, 0) for vehicle in vehicles])
    stack.waybill("setup", "--partitions", 3)
    assert len(admin.list_topics(timeout=90).topics[TELEMETRY].partitions) == 3
    wait_until(lambda: setting("flush.messages") == "1")

    owned = "SELECT count(*) FROM api.stage_lag WHERE topic = %s"
    wait_until(lambda: stack.value(owned, [TELEMETRY]) == 3)
    van.post("ford", [ford_payload(vehicle, second) for vehicle in vehicles for second in (0, 1)])
    assert {len(stack.readings(vehicle, 2)) for vehicle in vehicles} == {2}


@pytest.mark.slow
def test_a_second_loader_shares_the_work_and_outlives_the_first(stack, van, tmp_path):
    vehicles = [unique("V") for _ in range(20)]
    owners = "SELECT count(DISTINCT owner) FROM stage_offsets WHERE stage = 'load'"
    with Process("waybill", "run", "load", "--config", stack.config, log=tmp_path / "load.log"):
        wait_until(lambda: stack.value(owners) == 2)
        van.post("ford", [ford_payload(vehicle, 0) for vehicle in vehicles])
        with stack.down("load"):
            van.post("ford", [ford_payload(v, second) for v in vehicles for second in (0, 1)])
            assert {len(stack.readings(vehicle, 2)) for vehicle in vehicles} == {2}


def test_status_misses_a_stage_that_never_ran_once_its_topic_has_records(stack, van):
    def missed():
        problems = json.loads(stack.waybill("status", "--json", status=1).stdout)["problems"]
        return [stage for stage in ("archive", "window") if f"{stage} is not running" in problems]

    vehicle = unique("V")
    send(van, vehicle, 0)
    stack.readings(vehicle, 1)
    theirs = "stage_offsets WHERE stage IN ('archive', 'window')"
    with stack.down("archive", "window", number=signal.SIGTERM):
        stack.sql(f"CREATE TABLE forgotten AS SELECT * FROM {theirs}; DELETE FROM {theirs}")
        try:
            assert missed() == ["archive"]
            produce(stack, "waybill.transit", van.name, [b"anything"])
            assert missed() == ["archive", "window"]
        finally:
            stack.sql("INSERT INTO stage_offsets TABLE forgotten; DROP TABLE forgotten")


def test_retention_is_unhealthy_after_a_round_that_failed(stack, tmp_path):
    config, port = tmp_path / "waybill.toml", free_port()
    tables = {"postgres": {"url_env": "DB"}, "kafka": {"brokers": stack.kafka}}
    config.write_text(to_toml(tables | {"archive": {"location": "unmounted", "retention": "2d"}}))
    command = "waybill", "run", "retention", "--config", config, "--metrics", port

    def refusal():
        answer = http("GET", f"http://127.0.0.1:{port}/healthz")
        return answer.status == 503 and "unmounted is not there" in answer.text

    with Process(*command, log=tmp_path / "log", env={"DB": stack.db_url}) as stage:
        stage.wait_until(refusal, "/healthz to name the folder")
    assert stack.is_healthy("retention")


def test_a_database_from_a_newer_release_is_refused(stack):
    stack.sql("INSERT INTO schema_migrations (name) VALUES ('9999_future')")
    try:
        for command in (["setup"], ["audit"], ["run", "load"]):
            assert "9999_future" in stack.waybill(*command, status=2).stderr
    finally:
        stack.sql("DELETE FROM schema_migrations WHERE name = '9999_future'")


def test_the_audit_names_evicted_unaccounted_and_vanished_records(stack):
    name, now = unique("gateway"), int(time.time() * 1000)
    loss = {"numbers": numbers(1, 5), "from_ms": now - 9000, "to_ms": now, "cause": "quota"}
    first = manifest(whole=True, run=1, accepted=10, held=[numbers(1, 10)])
    second = manifest(run=1, accepted=30, held=[numbers(21, 30)], evicted=[loss])
    other_source = manifest(run=2, closed=True)
    produce(stack, "waybill.raw", name, [first, second, first, other_source])

    def totals():
        return next((row for row in stack.audit()["gateways"] if row["gateway_id"] == name), None)

    expected = {"gateway_id": name, "accepted": 30, "delivered": 0, "evicted": 5}
    runs = "SELECT count(*) FROM api.ledger WHERE gateway_id = %s"
    wait_until(lambda: stack.value(runs, [name]) == 2)
    assert totals() == expected | {"buffered": 10, "unaccounted": 15}

    new_buffer = manifest(whole=True, run=3)
    produce(stack, "waybill.raw", name, [new_buffer], headers={"received_at": str(now + 60_000)})
    wait_until(lambda: totals() == expected | {"buffered": 0, "unaccounted": 25})
    audit = json.loads(stack.waybill("audit", "--json", status=1).stdout)
    ranges = [(r["first"], r["last"], r["cause"]) for r in audit["unaccounted_ranges"]]
    assert ranges == [(6, 20, "undelivered"), (21, 30, "vanished")]
    assert audit["unaccounted_ranges"][0]["from"] == audit["evicted_ranges"][0]["to"]
    (vanished,) = (run for run in audit["unknown_runs"] if run["gateway_id"] == name)
    assert f"unknown after {vanished['unknown_after']}" in stack.waybill("audit", status=1).stdout
    stack.sql("DELETE FROM ledger WHERE gateway_id = %s", [name])

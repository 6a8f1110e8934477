"""Every stored format of every release is still read. See docs/formats.md."""

import json
import shutil
import sys

import pytest

from fixtures import GATEWAY, MIGRATION_HASHES, SETS, TOPICS, migration_hashes, stored_rows
from harness import ROOT, Process, ford_payload, run, unique, wait_until
from harness.manual import example
from harness.producer import produce
from harness.text import to_toml

each_set = pytest.mark.parametrize("kept", SETS, ids=lambda folder: folder.name)
KINDS = {"reading", "reject", "delay", "cancellation", "arrival", "line_status", "stop"}
KINDS |= {"service_alert", "snapshot"}


def parse(text):
    return [json.loads(line) for line in text.splitlines()]


def holds_all(found, file):
    """Whether `found` has each line of the file. A later release may print more fields."""
    expected = parse(file.read_text())
    assert expected
    for old in expected:
        assert any(
            new == old or isinstance(old, dict) and isinstance(new, dict) and new == new | old
            for new in found
        ), old
    return True


def test_released_migrations_never_change():
    advice = f"change the database in a new migration, and add its line to {MIGRATION_HASHES}"
    assert MIGRATION_HASHES.read_text().splitlines() == migration_hashes(), advice


@each_set
def test_old_objects_and_the_parcels_in_them_are_read_with_no_server(kept, tmp_path):
    config = tmp_path / "waybill.toml"
    nowhere = {"postgres": {"url": "postgresql://127.0.0.1:1"}, "kafka": {"brokers": "127.0.0.1:1"}}
    config.write_text(to_toml(nowhere | {"archive": {"location": kept / "archive"}}))
    found = parse(run("waybill", "archive", "export", "--records", "--config", config).stdout)
    assert {record["kind"] for record in found} == KINDS
    assert holds_all(found, kept / "export.jsonl")


@each_set
def test_an_old_buffer_archive_and_topics_give_the_same_rows(kept, private_stack, gateway):
    stack = private_stack()

    def has_the_rows():
        return holds_all(stored_rows(stack), kept / "rows.jsonl")

    def forget_the_rows():
        stack.sql("TRUNCATE readings, delay_windows, window_inputs, transit_windows")

    van = gateway([], stack=stack, name=GATEWAY, vehicles="*", feeds="*", start=False)
    for topic in TOPICS:
        for record in parse((kept / "kafka" / f"{topic}.jsonl").read_text()):
            value = bytes.fromhex(record["value"])
            produce(stack, f"waybill.{topic}", GATEWAY, [value], record["key"], record["headers"])
    printed = stack.waybill("tail", "--no-follow", *TOPICS).stdout
    assert holds_all(parse(printed), kept / "tail.jsonl")
    wait_until(has_the_rows)

    forget_the_rows()
    shutil.copy(kept / "buffer.db", van.folder)
    van.start()
    wait_until(has_the_rows)
    van.kill()

    config = stack.folder / "old-archive.toml"
    config.write_text(
        stack.config.read_text().replace('"archive"', json.dumps(str(kept / "archive")))
    )
    stack.waybill("replay")  # It returns once the stages are idle.
    forget_the_rows()
    stack.waybill("replay", "--config", config)
    assert has_the_rows()


def test_the_consumer_in_the_docs_prints_readings(stack, gateway, tmp_path):
    vehicle = unique("V")
    gateway().post(
        "ford", [ford_payload(vehicle), ford_payload(vehicle, 1, speedMph=None, fuelLevelPct=5)]
    )
    stack.readings(vehicle, 2)

    (tmp_path / "shared").symlink_to(ROOT / "shared")
    run("sh", "-c", example("generate"), cwd=tmp_path)
    (tmp_path / "example.py").write_text(example("consumer"))
    env = {"WAYBILL_KAFKA": stack.kafka, "PYTHONUNBUFFERED": 1}
    with Process(
        sys.executable, tmp_path / "example.py", log=tmp_path / "out", env=env
    ) as consumer:
        consumer.wait_until(lambda: consumer.log().count(vehicle) == 2, "the two readings")
    printed = [line.split() for line in consumer.log().splitlines() if vehicle in line]
    assert [line[-1] for line in printed] == ["48.28", "None"]

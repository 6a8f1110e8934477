"""The moments at which Kafka, left to itself, answers a full disk by ruining its logs."""

import os
import re
import shutil
import signal
import struct

import pytest
from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient, NewTopic

from harness import run, wait_until
from harness.programs import is_running
from outage.disk import filled

pytestmark = pytest.mark.timeout(600)


@pytest.fixture
def disk(small_disk):
    return small_disk(100)


@pytest.fixture
def trial(disk, private_stack, start_trial):
    """Kafka has the disk to itself, so nothing else takes the blocks that a test leaves."""
    stack = private_stack()
    home = stack.folder / "kafka"
    with stack.down("kafka", number=signal.SIGTERM):
        # Its index files must stay sparse.
        run("cp", "-a", home, disk)
        shutil.rmtree(home)
        home.symlink_to(disk / "kafka")
    yield start_trial(on=stack)
    stack.stop()
    home.unlink()


def shipments(stack):
    return {(m.partition(), m.offset(), m.value()) for m in stack.read_topic("waybill.raw")}


def batch_offsets(log):
    offsets = []
    while log:
        offset, size = struct.unpack_from(">qi", log)
        offsets.append(offset)
        log = log[12 + size :]
    return offsets


def test_a_disk_with_room_for_a_record_but_not_its_index(disk, trial):
    client = {"bootstrap.servers": trial.stack.kafka}
    admin = AdminClient(client)
    admin.create_topics([NewTopic("probe", 1, 1)])["probe"].result()
    producer = Producer(client | {"message.timeout.ms": 60_000})
    producer.produce("probe", bytes(4200))  # Past 4 KB, the next batch gets the first index entry.
    producer.flush()

    trial.link.set("dead")  # So that this is the write that finds the disk full.
    kafka = trial.stack.pid("kafka")
    with filled(disk):
        for _ in range(3):
            producer.produce("probe", b"small")
            producer.flush(0.5)
        wait_until(lambda: not is_running(kafka), "Kafka to stop")
    trial.link.set("good")
    trial.recovers()

    offsets = batch_offsets(next(disk.glob("kafka/data/probe-0/*.log")).read_bytes())
    assert offsets == sorted(set(offsets))


def fill_as_it_starts(stack, disk, blocks_left):
    """Kafka must be down. The disk fills after `up` has found room to start it."""
    sizes = {log: log.stat().st_size for log in disk.glob("kafka/data/*/*.log")}

    def shortened():
        return [log for log, size in sizes.items() if log.stat().st_size < size]

    kafka = stack.pid("kafka")
    os.kill(kafka, signal.SIGSTOP)
    with filled(disk, blocks_left):
        os.kill(kafka, signal.SIGCONT)
        wait_until(lambda: shortened() or not is_running(kafka), "Kafka to stop")
    assert shortened() == []


@pytest.mark.slow
def test_a_disk_that_fills_while_kafka_recovers(disk, trial):
    stack = trial.stack
    trial.feed_for(2)
    receipted = shipments(stack)
    trial.link.set("dead")  # So that no record is cut short, which Kafka would rightly drop.
    stack.kill("kafka")
    for blocks_left in range(4):
        fill_as_it_starts(stack, disk, blocks_left)
    trial.link.set("good")
    trial.flows()
    assert receipted <= shipments(stack)
    trial.recovers()


@pytest.mark.slow
def test_kafka_is_not_started_on_a_full_disk(disk, trial):
    with filled(disk, blocks_left=50):
        trial.stack.kill("kafka")
        complaint = "restarting kafka: .*No space left on device"
        wait_until(lambda: re.search(complaint, (trial.stack.folder / "up.log").read_text()))
        assert "kafka" not in trial.stack.pids()
    trial.recovers()

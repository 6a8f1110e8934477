"""Kafka deletes records that a stopped stage has not read."""

import signal
import time

import pytest
from confluent_kafka import OFFSET_END, TopicPartition
from confluent_kafka.admin import AdminClient

from harness import wait_until


@pytest.mark.slow
@pytest.mark.parametrize(
    ("stage", "topic"),
    [("unpack", "waybill.raw"), ("load", "waybill.telemetry")],
    ids=["unpack", "load"],
)
def test_retention_passing_a_stopped_stage(private_stack, start_trial, stage, topic):
    stack = private_stack()
    trial = start_trial(on=stack)
    admin = AdminClient({"bootstrap.servers": stack.kafka})
    with stack.down(stage, number=signal.SIGTERM):
        trial.feed_for(2)
        wait_until(lambda: trial.gateway.status()["buffer"]["delivered"] > len(trial.stored()) + 99)
        trial.stop_feeding()
        wait_until(lambda: trial.gateway.status()["backlog"]["records"] == 0)
        stack.waybill("archive", "list")  # This makes the archive write what it holds.
        numbers = stack.kafka_topics()[topic].partitions
        ends = [TopicPartition(topic, number, OFFSET_END) for number in numbers]
        for deletion in admin.delete_records(ends).values():
            deletion.result()

    wait_until(lambda: stage in {gap["stage"] for gap in stack.audit()["gaps"]})
    wait_until(lambda: stack.is_healthy(stage))
    stack.waybill("audit", status=1)
    assert trial.feeder.accepted - trial.stored()

    began = time.monotonic()
    stack.waybill("replay")
    trial.settles(since=began)
    stack.waybill("audit")

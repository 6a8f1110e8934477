"""Three brokers, and more workers, partitions and bridges, while data flows."""

from contextlib import ExitStack

import pytest

from harness import Process, ford_payload, free_port, http, wait_until
from harness.feeder import Feeder, assert_all_arrived_once, keeps_flowing, stored_count

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]

QUICK = '[uplink]\ninterval = "100ms"'
BROKERS = ["kafka-1", "kafka-2", "kafka-3"]


def vehicles(prefix):
    return [f"{prefix}-{number}" for number in range(10)]


def is_whole(stack):
    topics = stack.kafka_topics()
    assert "waybill.raw" in topics
    return all(len(part.isrs) == 3 for t in topics.values() for part in t.partitions.values())


def test_three_brokers_ride_out_the_loss_of_one_and_lose_nothing_with_two(private_stack, gateway):
    stack = private_stack("--brokers", "3")
    fleet = {gateway(stack=stack, extra=QUICK): vehicles(prefix) for prefix in "ABC"}

    with Feeder(fleet) as feeder:
        for broker in BROKERS:
            wait_until(lambda: is_whole(stack))
            with stack.down(broker):
                keeps_flowing(stack, feeder)

        wait_until(lambda: is_whole(stack))
        with stack.down(*BROKERS[:2]):
            accepted_early = feeder.wait_for_more()
            feeder.wait_for_more(3000)
            # A gateway deletes on a receipt, so all that it took since is proof of none.
            held = sum(van.status()["backlog"]["records"] for van in fleet)
            assert held >= 3000
            assert stored_count(stack) < accepted_early
        keeps_flowing(stack, feeder)

    assert_all_arrived_once(stack, feeder)


def start_stage(stack, stage, config):
    port = free_port()
    command = ["run", stage, "--config", config, "--metrics", port]
    worker = Process("waybill", *command, log=stack.folder / "logs" / f"{stage}-2.log")
    worker.wait_until(
        lambda: http("GET", f"http://127.0.0.1:{port}/healthz").status == 200, f"a second {stage}"
    )
    return worker


def braking(second):
    """A hard brake each minute, at a speed that never repeats."""
    mph = {30: 35, 31: 20, 32: 5}.get(second % 60, 50 if second % 60 < 30 else second % 60 - 20)
    return {"speedMph": mph + second % 7 / 10, "ignitionOn": True}


def events_of(stack, vehicle):
    return stack.sql(
        "SELECT type, started_at, ended_at, details FROM api.events"
        " WHERE vehicle_id = %s ORDER BY started_at, type",
        [vehicle],
    )


def test_scaling_out_under_load_changes_no_reading_and_no_event(private_stack, gateway):
    stack = private_stack(config="[kafka]\npartitions = 1\n[mqtt]\nbridges = 2")
    fleet = {gateway(stack=stack, extra=QUICK): vehicles(prefix) for prefix in "ABC"}
    second_bridge = stack.folder / "bridge-2.toml"
    second_bridge.write_text(stack.config.read_text().replace("bridge-1", "bridge-2"))

    with ExitStack() as workers:
        with Feeder(fleet, braking) as feeder:
            feeder.wait_for_more(3000)
            keeps_flowing(stack, feeder)

            stack.waybill("setup", "--partitions", "3")
            keeps_flowing(stack, feeder)
            for stage in ["unpack", "load"]:
                workers.enter_context(start_stage(stack, stage, stack.config))
                keeps_flowing(stack, feeder)

            workers.enter_context(start_stage(stack, "bridge", second_bridge))
            feeder.wait_for_more(3000)
            with stack.down("bridge"):
                keeps_flowing(stack, feeder)

        assert_all_arrived_once(stack, feeder)
        used = {message.partition() for message in stack.read_topic("waybill.telemetry")}
        assert used == {0, 1, 2}

    # The same readings again, under another name, in one piece, through one worker.
    seconds = sorted(second for vehicle, second in feeder.accepted if vehicle == "A-0")
    control = [ford_payload("CONTROL", second, **braking(second)) for second in seconds]
    assert next(iter(fleet)).post("ford", control).status == 202
    stack.readings("CONTROL", len(seconds))
    stack.wait_until_loaded()
    expected = events_of(stack, "CONTROL")
    assert [event["type"] for event in expected].count("hard_brake") >= 3
    for vehicle in {vehicle for vehicle, _ in feeder.accepted}:
        assert events_of(stack, vehicle) == expected, vehicle

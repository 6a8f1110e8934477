"""The promise of delivery, with every part between a POST and its row killed in turn."""

import random
from collections import defaultdict

import pytest

from harness import wait_until, wire
from harness.feeder import Feeder, assert_all_arrived_once, keeps_flowing, stored_count

VEHICLES = [f"VAN-{number}" for number in range(5)]


def first_arrivals(stack):
    """Each vehicle's times, in the order in which they first reached Kafka."""
    times = defaultdict(dict)
    messages = stack.read_topic("waybill.telemetry")
    for record in wire.decode("telemetry", [message.value() for message in messages]):
        for reading in record["readings"]:
            times[record["vehicle_id"]].setdefault(reading["measured_at_ms"])
    return {vehicle: list(seen) for vehicle, seen in times.items()}


def test_all_that_got_a_202_is_stored_once_and_in_order(private_stack, gateway):
    stack = private_stack()
    van = gateway(stack=stack, extra='[uplink]\ninterval = "100ms"')

    with Feeder({van: VEHICLES}) as feeder:
        keeps_flowing(stack, feeder)

        with stack.down("mosquitto"):
            accepted_in_outage = feeder.wait_for_more()
            van.kill()
            van.start()
            stack.kill("bridge")
            stack.kill("load")
            feeder.wait_for_more()
            assert stored_count(stack) < accepted_in_outage
        keeps_flowing(stack, feeder)

        # Kafka has a shipment from an agent that dies before it hears so.
        with stack.paused("kafka"):
            feeder.wait_for_more()
            van.kill()
        van.start()
        feeder.wait_for_more()

    assert_all_arrived_once(stack, feeder)
    arrivals = first_arrivals(stack)
    assert sorted(arrivals) == VEHICLES
    assert sum(map(len, arrivals.values())) == stored_count(stack)
    for times in arrivals.values():
        assert times == sorted(times)
    wait_until(lambda: stack.waybill("status", status=None).returncode == 0)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_children_killed_at_random_lose_nothing(private_stack, gateway, seed):
    stack = private_stack()
    van = gateway(stack=stack, extra='[uplink]\ninterval = "100ms"')
    victims = ["mosquitto", "bridge", "unpack", "load", "kafka", "postgres"]
    random.Random(seed).shuffle(victims)

    with Feeder({van: VEHICLES}) as feeder:
        for victim in victims:
            keeps_flowing(stack, feeder)
            stack.kill(victim)

    assert_all_arrived_once(stack, feeder)
    for times in first_arrivals(stack).values():
        assert times == sorted(times)

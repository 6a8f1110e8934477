"""Each program is killed, or frozen with its connections open."""

import os
import random
import signal
from contextlib import contextmanager

import psycopg
import pytest

from harness import wait_until
from outage.disk import filled
from outage.trial import buffer_in

STAGES = ["bridge", "unpack", "load", "window", "archive", "retention", "notify", "api"]
CHILDREN = ["mosquitto", "kafka", "postgres", *STAGES]
# Longer than a receipt's time-out, and than a Kafka session.
FREEZE_S = 7


def is_back(stack, child):
    return stack.pid(child) and (child not in STAGES or stack.is_healthy(child))


@contextmanager
def killed(trial, victim):
    if victim == "agent":
        trial.gateway.kill()
        trial.gateway.start()
    else:
        trial.stack.kill(victim)
    yield


@contextmanager
def frozen(trial, victim):
    if victim != "agent":
        with trial.stack.paused(victim):
            yield
        return
    # Nothing can be posted to a frozen agent, so the cloud keeps the time.
    trial.gateway.process.signal(signal.SIGSTOP)
    try:
        silence = "SELECT date_part('epoch', now() - last_contact_at) FROM api.gateways"
        silence += " WHERE gateway_id = %s"
        wait_until(lambda: trial.stack.value(silence, [trial.gateway.name]) > FREEZE_S)
    finally:
        trial.gateway.process.signal(signal.SIGCONT)
    yield


@contextmanager
def link_as(trial, profile):
    trial.link.set(profile)
    yield
    trial.link.set("good")


@pytest.mark.slow
@pytest.mark.parametrize("victim", ["agent", *CHILDREN])
@pytest.mark.parametrize("fault", [killed, frozen])
def test_a_program(trial, victim, fault):
    with fault(trial, victim):
        trial.feed_for(FREEZE_S if fault is frozen and victim != "agent" else 0.3)
    trial.recovers()
    wait_until(lambda: victim == "agent" or is_back(trial.stack, victim))


def test_a_bridge_killed_between_mqtt_and_kafka(trial):
    with trial.stack.paused("bridge"):
        trial.feed_for(1)
        trial.stack.kill("bridge")
    trial.recovers()


@pytest.mark.parametrize(
    ("stage", "table"),
    [
        ("load", "tracks"),
        pytest.param("unpack", "ledger", marks=pytest.mark.slow),
        pytest.param("window", "window_inputs", marks=pytest.mark.slow),
    ],
    ids=["load", "unpack", "window"],
)
def test_a_stage_killed_inside_a_transaction(trial, stage, table):
    waiting = "SELECT count(*) FROM pg_locks WHERE relation = %s::regclass AND NOT granted"
    with psycopg.connect(trial.stack.db_url) as blocker:
        blocker.execute(f"LOCK {table} IN SHARE MODE")
        trial.report_delay()
        wait_until(lambda: trial.stack.value(waiting, [table]))
        trial.stack.kill(stage)
    trial.recovers()


@pytest.mark.slow
@pytest.mark.timeout(900)
@pytest.mark.parametrize("seed", os.environ.get("WAYBILL_MIX_SEEDS", "1 2").split())
def test_a_random_mix(small_disk, start_trial, seed):
    chance = random.Random(seed)
    card = small_disk(16)
    trial = start_trial(extra=buffer_in(card))
    faults = [(killed, victim) for victim in ["agent", *CHILDREN]]
    faults += [(frozen, child) for child in CHILDREN]
    links = ["good", "dead", "black-hole", "black-hole-up", "black-hole-down", "flapping", "2g"]
    for _ in range(8):
        (first, one), (second, other) = chance.sample(faults, 2)
        profile = chance.choice(links)
        print(f"{profile}, {first.__name__} {one}, {second.__name__} {other}")
        with link_as(trial, profile), first(trial, one), second(trial, other):
            trial.feed_for(chance.uniform(0.5, 5))
        if chance.random() < 0.3:
            with link_as(trial, "dead"), filled(card):
                trial.is_refused()
        trial.feed_for(chance.uniform(0.1, 3))
    trial.recovers()

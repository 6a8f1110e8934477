"""MQTT clients in one process share Paho's threads and locks, and must not harm each other."""

import json
import os
import re
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from harness import BIN, ford_payload, run, unique, wait_until
from harness.mosquitto import local_broker

UNIT_TESTS = BIN.parent / "tests" / "test-shared"


@pytest.mark.skipif(not UNIT_TESTS.exists(), reason="WAYBILL_BIN is not in a build with its tests")
def test_a_client_loses_nothing_while_another_flaps(tmp_path):
    with local_broker(tmp_path, "max_queued_messages 0") as port:
        env = {"WAYBILL_BROKER": f"mqtt://127.0.0.1:{port}"}
        done = run(UNIT_TESTS, "[mqtt]", env=env, timeout=300)
    assert "All tests passed" in done.stdout


def asks_dns_directly():
    sources = re.search(r"^hosts:(.*)", Path("/etc/nsswitch.conf").read_text(), re.MULTILINE)
    return sources and sources[1].split() == ["files", "dns"] and not Path("/run/nscd").exists()


@pytest.mark.skipif(not asks_dns_directly(), reason="lookups here go through another service")
def test_a_resolver_that_hangs_for_the_uplink_does_not_hold_up_a_source(gateway, tmp_path):
    # glibc reads this file before it asks DNS for a name with no dot, so a pipe hangs the lookup.
    aliases = tmp_path / "aliases"
    os.mkfifo(aliases)

    def hold_the_lookup():
        with suppress(OSError):
            return open(os.open(aliases, os.O_WRONLY | os.O_NONBLOCK), "wb")

    with local_broker(tmp_path) as port:
        source = {"name": "can", "format": "ford", "mqtt": f"mqtt://127.0.0.1:{port}", "topic": "t"}
        agent = gateway([source], start=False)
        agent.config.write_text(re.sub(r"mqtts://[^:]+", "mqtts://cloud", agent.config.read_text()))
        agent.start({"HOSTALIASES": aliases})
        # The agent ends before the pipe closes, so no query is ever sent.
        with wait_until(hold_the_lookup), ExitStack() as end:
            end.callback(agent.kill)
            wait_until(lambda: "subscribed" in agent.log())
            payload = json.dumps(ford_payload(unique("van")))
            run("mosquitto_pub", "-L", f"mqtt://127.0.0.1:{port}/t", "-q", "1", "-m", payload)
            wait_until(lambda: [row["records"] for row in agent.status()["sources"]] == [1])

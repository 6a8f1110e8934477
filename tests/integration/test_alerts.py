"""The notifier, against receivers on loopback that fail, hang and recover."""

import hashlib
import hmac
import json
import threading
from collections import defaultdict
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from confluent_kafka import Producer

from harness import Gateway, to_toml, unique, wait_until
from harness.drives import CANONICAL, QUICK_UPLINK, events_of, hard_brake, send
from harness.manual import example

SECRET = "a secret of the receiver"


@dataclass
class Call:
    headers: dict
    body: bytes
    status: int | None  # None: it was never answered.

    @property
    def json(self):
        return json.loads(self.body)


class Receiver(ThreadingHTTPServer):
    """`answers[path]` is a status, or None to hang; by default 200."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.answers = {}
        self.calls = defaultdict(list)
        self.closing = threading.Event()

    def taken(self, path):
        """The bodies that were answered with 200."""
        return [call.json for call in list(self.calls[path]) if call.status == 200]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        status = self.server.answers.get(self.path, 200)
        self.server.calls[self.path].append(Call(dict(self.headers), body, status))
        if status is None:
            self.server.closing.wait()
            return
        self.send_response(status)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def receiver():
    with Receiver() as server:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        yield server
        server.closing.set()
        server.shutdown()


@pytest.fixture(scope="module")
def stack_options(receiver):
    def channel(name, kind="webhook", **keys):
        if kind != "log":
            keys["url"] = f"http://127.0.0.1:{receiver.server_port}/{name}"
        if kind == "webhook":
            keys["secret_env"] = "HOOK_SECRET"
        return "[[channel]]\n" + to_toml({"name": name, "kind": kind} | keys)

    channels = [
        channel("shaky", vehicles="van-*", timeout="1s"),
        channel("steady", vehicles="van-*", types="hard_brake"),
        channel("elsewhere", vehicles="van-*", types="low_*"),
        channel("chat", "slack", vehicles="van-*"),
        channel("journal", "log", vehicles="van-*"),
        channel("patient", vehicles="bus-*", timeout="5m"),
        channel("flooded", types="flood", max_per_minute=5),
        channel("hopeless", types="doomed", give_up_after="0s"),
        channel("operators", types=["gateway_silent", "data_loss"], max_per_minute=1_000),
    ]
    config = '[notify]\nsilent_after = "1s"\nloss_interval = "0s"\n' + "".join(channels)
    return {"config": config, "env": {"HOOK_SECRET": SECRET}}


@pytest.fixture
def stack(module_stack):
    return module_stack


@pytest.fixture
def agent(stack, gateway):
    return gateway([CANONICAL], stack=stack, extra=QUICK_UPLINK)


def states(stack, channel):
    rows = stack.sql("SELECT state FROM api.alerts WHERE channel = %s", [channel])
    return [row["state"] for row in rows]


def test_a_receiver_that_fails_hangs_and_recovers_gets_each_alert_under_one_key(
    stack, agent, receiver
):
    vans = {unique("van") for _ in range(3)}
    receiver.answers["/shaky"] = 500
    for van in vans:
        send(stack, agent, hard_brake(van))
    calls = receiver.calls["/shaky"]
    wait_until(lambda: len(calls) >= 2, "failed attempts")
    receiver.answers["/shaky"] = None
    wait_until(lambda: calls[-1].status is None, "an attempt that hangs")

    wait_until(lambda: {alert["vehicle_id"] for alert in receiver.taken("/steady")} == vans)
    sent, shown = receiver.taken("/steady")[0], json.loads(example("webhook"))
    assert sent.keys() == shown.keys() - {"latitude", "longitude"}  # These vans give no position.
    assert sent["details"] == shown["details"]
    wait_until(lambda: len(receiver.taken("/chat")) >= 3)
    assert "braked hard, from 78 to 40 km/h" in receiver.taken("/chat")[0]["text"]
    wait_until(lambda: all(van in stack.log("notify") for van in vans))
    assert receiver.taken("/shaky") == []

    del receiver.answers["/shaky"]
    wait_until(lambda: states(stack, "shaky") == ["sent"] * 3)
    assert {alert["vehicle_id"] for alert in receiver.taken("/shaky")} == vans
    assert len({(call.headers["Idempotency-Key"], call.body) for call in calls}) == 3
    assert receiver.calls["/elsewhere"] == []

    for call in calls:
        fields = dict(part.split("=") for part in call.headers["Waybill-Signature"].split(","))
        signed = f"{fields['t']}.".encode() + call.body
        assert fields["v1"] == hmac.new(SECRET.encode(), signed, hashlib.sha256).hexdigest()
        assert call.json["late"] and call.json["age_s"] > 86_000 and "ago" in call.json["text"]
        assert call.json["id"] == str(events_of(stack, call.json["vehicle_id"])[0]["id"])
    assert SECRET not in stack.log("notify")


def test_killing_the_notifier_in_a_call_loses_no_alert(stack, agent, receiver):
    buses = [unique("bus") for _ in range(3)]
    receiver.answers["/patient"] = None
    send(stack, agent, hard_brake(buses[0]))
    [first] = wait_until(lambda: receiver.calls["/patient"])
    send(stack, agent, hard_brake(buses[1]))
    with stack.down("notify"):
        send(stack, agent, hard_brake(buses[2]))
        del receiver.answers["/patient"]

    wait_until(lambda: states(stack, "patient") == ["sent"] * 3)
    taken = {alert["vehicle_id"]: alert for alert in receiver.taken("/patient")}
    assert set(taken) == set(buses)
    assert taken[buses[0]]["key"] == first.headers["Idempotency-Key"]


def test_a_flood_is_folded_into_digests_that_hold_every_alert(stack, receiver):
    flood = "SELECT raise_alert('flood', 'river', n::text, 'Wet') FROM generate_series(1, 1200) n"
    stack.sql(flood)
    stack.sql(flood)
    wait_until(lambda: receiver.taken("/flooded"))
    # The rest would wait for the next minute.
    age = (
        "UPDATE deliveries SET composed_at = composed_at - interval '1 minute' WHERE state = 'sent'"
    )
    wait_until(lambda: stack.sql(age) or states(stack, "flooded") == ["sent"] * 1_200)
    digests = {digest["key"]: digest["alerts"] for digest in receiver.taken("/flooded")}
    assert [len(alerts) for alerts in digests.values()] == [1_000, 200]
    assert len({alert["key"] for alerts in digests.values() for alert in alerts}) == 1_200


def test_an_alert_that_is_given_up_stays_in_view_with_its_error(stack, receiver):
    receiver.answers["/hopeless"] = 404
    stack.sql("SELECT raise_alert('doomed', 'it', '1', 'Never arrives')")
    wait_until(lambda: states(stack, "hopeless") == ["failed"])
    error = stack.value("SELECT last_error FROM api.alerts WHERE channel = 'hopeless'")
    assert error == "HTTP status 404"


def test_a_silent_gateway_and_a_lost_buffer_alert(stack, agent, receiver):
    def alerts(kind):
        found = {a["key"]: a for a in receiver.taken("/operators") if a["subject"] == agent.name}
        return [alert for alert in found.values() if alert["type"] == kind]

    send(stack, agent, hard_brake(unique()))
    agent.kill()
    wait_until(lambda: alerts("gateway_silent"))
    assert alerts("data_loss") == []

    for file in agent.folder.rglob("buffer*.db*"):
        file.unlink()
    agent.start()
    send(stack, agent, hard_brake(unique()))
    [loss] = wait_until(lambda: alerts("data_loss"))
    assert loss["details"]["vanished_runs"] >= 1

    evict = "INSERT INTO ledger (gateway_id, run, evicted, last_seen_at) VALUES (%s, 1, 70, now())"
    stack.sql(evict, [agent.name])
    wait_until(lambda: any("70 evicted" in alert["text"] for alert in alerts("data_loss")))


@pytest.mark.slow
def test_a_replay_into_an_empty_database_raises_events_and_no_alert(
    stack, agent, private_stack, tmp_path
):
    vehicle = unique("replayed")
    send(stack, agent, hard_brake(vehicle))
    agent.kill()

    empty = private_stack(config='[notify]\nsilent_after = "1s"')
    witness = Gateway(empty, tmp_path / "witness", [CANONICAL])
    empty.waybill("gateway", "add", agent.name, "--out", tmp_path / "again")
    producer = Producer({"bootstrap.servers": empty.kafka})
    for message in stack.read_topic("waybill.raw", agent.name):
        headers = [*message.headers(), ("pass", b"replay")]
        producer.produce("waybill.raw", message.value(), message.key(), headers=headers)
    assert producer.flush(60) == 0
    assert wait_until(lambda: events_of(empty, vehicle)) == events_of(stack, vehicle)

    # The notifier has looked at the gateways since, once it has noticed this one.
    with witness:
        send(empty, witness, hard_brake(unique())[:1])
    alerts = wait_until(lambda: empty.sql("SELECT subject FROM api.alerts"))
    assert {alert["subject"] for alert in alerts} == {witness.name}

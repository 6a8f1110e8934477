"""What a gateway's certificate lets it do, tried with a plain MQTT client on the real broker."""

import ssl
from contextlib import ExitStack

import pytest
from paho.mqtt import client as mqtt

from harness import ford_payload, free_port, unique, wait_until, wire
from harness.certificates import self_signed

NOT_AUTHORIZED = 0x87


class Client:
    """Connects with the files in a gateway's folder."""

    def __init__(self, stack, folder, client_id="", with_certificate=True):
        self.messages = []
        self.answers = {}
        self.client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2, client_id, protocol=mqtt.MQTTv5)
        context = ssl.create_default_context(cafile=stack.folder / "secrets" / "ca.crt")
        if with_certificate:
            context.load_cert_chain(folder / "gateway.crt", folder / "gateway.key")
        self.client.tls_set_context(context)
        self.client.connect_timeout = 60
        self.client.on_message = lambda _c, _u, message: self.messages.append(message.topic)
        self.client.on_publish = self.client.on_subscribe = self._answered
        self.client.on_connect = lambda _c, _u, _f, code, _p: self._answered(0, 0, "connect", code)
        self.client.on_disconnect = lambda *_: self.answers.setdefault("connect", "closed")
        self.client.connect("127.0.0.1", stack.ports["mosquitto"])
        self._answer_to("connect")

    def _answered(self, _client, _user, key, code, _properties=None):
        self.answers[key] = code

    def _answer_to(self, key):
        self.wait_until(lambda: key in self.answers)
        return self.answers[key]

    def wait_until(self, condition):
        wait_until(lambda: (self.client.loop(0.05), condition())[1], "the broker")

    def subscribe(self, topic):
        self._answer_to(self.client.subscribe(topic)[1])

    def publish(self, topic, payload=None):
        """Sends a heartbeat by default. Returns the broker's reason code."""
        payload = payload or wire.encode("envelope", {"token": 7})
        return self._answer_to(self.client.publish(topic, payload, qos=1).mid).value


@pytest.fixture
def connect(stack):
    with ExitStack() as cleanup:

        def make(gateway, **options):
            client = Client(stack, gateway.folder, **options)
            cleanup.callback(client.client.disconnect)
            return client

        yield make


def has_receipt(client, gateway):
    client.subscribe(wire.receipt_topic(gateway.name))
    assert client.publish(wire.uplink_topic(gateway.name)) == 0
    client.wait_until(lambda: wire.receipt_topic(gateway.name) in client.messages)
    return True


def dead_letters(stack, gateway):
    return stack.sql("SELECT reason FROM api.dead_letters WHERE gateway_id = %s", [gateway.name])


def test_a_gateway_publishes_only_as_itself(stack, gateway, connect):
    van, other = gateway(start=False), gateway(start=False)
    client = connect(van, client_id=other.name)

    for topic in [
        wire.uplink_topic(other.name),
        wire.uplink_topic(other.name, "live"),
        wire.receipt_topic(other.name),
        wire.receipt_topic(van.name),
    ]:
        assert client.publish(topic) == NOT_AUTHORIZED
    assert has_receipt(client, van)
    assert stack.read_topic("waybill.raw", key=other.name) == []


def test_a_gateway_reads_only_its_own_receipts(stack, gateway, connect):
    van, other = gateway(start=False), gateway(start=False)
    # Naming itself as the bridge must not take the bridge's session either.
    client = connect(van, client_id="bridge:1")
    for topic in [wire.receipt_topic(other.name), "waybill/v1/down/+", "#", "$SYS/#"]:
        client.subscribe(topic)

    assert has_receipt(connect(other), other)
    assert has_receipt(client, van)
    assert set(client.messages) == {wire.receipt_topic(van.name)}


def test_a_gateway_reports_only_the_vehicles_it_was_enrolled_for(stack, gateway):
    ours, theirs = unique("ours"), unique("theirs")
    van = gateway(vehicles="ours-*")
    assert van.post("ford", [ford_payload(theirs), ford_payload(ours)]).status == 202

    assert len(stack.readings(ours, 1)) == 1
    [letter] = wait_until(lambda: dead_letters(stack, van))
    assert theirs in letter["reason"]
    assert stack.readings(theirs) == []
    assert stack.sql("SELECT FROM api.vehicles WHERE vehicle_id = %s", [theirs]) == []


def test_a_revoked_gateway_is_refused_while_connected_and_afterwards(stack, gateway, connect):
    van, other = gateway(start=False), gateway(start=False)
    client, bystander = connect(van), connect(other)
    assert has_receipt(client, van)

    stack.waybill("gateway", "revoke", van.name)

    wait_until(lambda: client.publish(wire.uplink_topic(van.name)) == NOT_AUTHORIZED)
    assert connect(van).publish(wire.uplink_topic(van.name, "live")) == NOT_AUTHORIZED
    assert has_receipt(bystander, other)


def test_unpack_refuses_a_revoked_gateway_that_the_broker_still_lets_in(stack, gateway):
    vehicle = unique()
    van = gateway()
    van.post("ford", ford_payload(vehicle, 0))
    stack.readings(vehicle, 1)

    stack.sql("UPDATE gateways SET revoked_at = now() WHERE name = %s", [van.name])
    van.post("ford", ford_payload(vehicle, 1))

    assert "revoked" in wait_until(lambda: dead_letters(stack, van))[0]["reason"]
    assert len(stack.readings(vehicle)) == 1


def test_the_broker_refuses_a_client_without_a_certificate_of_ours(gateway, connect):
    van = gateway(start=False)
    assert connect(van, with_certificate=False).answers["connect"] == "closed"

    self_signed(van.folder, van.name)
    assert connect(van).answers["connect"] == "closed"


@pytest.mark.parametrize(
    ("foreign", "cause"),
    [
        (["gateway.key", "gateway.crt"], "the broker refused the certificate"),
        (["gateway.key"], "gateway.key (key values mismatch)"),
        (["ca.crt"], "the broker's certificate is not vouched for"),
    ],
)
def test_a_gateway_says_which_of_its_files_is_wrong(gateway, tmp_path, foreign, cause):
    van = gateway(start=False)
    certificate, key = self_signed(tmp_path, van.name)
    for name in foreign:
        (van.folder / name).write_text((key if name.endswith(".key") else certificate).read_text())
    van.start()
    wait_until(lambda: cause in van.log())
    wait_until(lambda: cause in van.edge("status").stdout)


def test_a_gateway_says_that_nothing_listens_at_its_broker(stack, gateway):
    van = gateway(start=False)
    port = f":{stack.ports['mosquitto']}"
    van.config.write_text(van.config.read_text().replace(port, f":{free_port()}"))
    van.start()
    wait_until(lambda: "cannot reach the broker: Connection refused" in van.log())


def test_setup_prints_what_it_writes_for_mosquitto(stack):
    printed = stack.waybill("setup", "--print-mosquitto").stdout
    [config] = (stack.folder / "mosquitto").glob("*.conf")
    assert config.read_text().split("\n", 1)[1] in printed
    assert "pattern write waybill/v1/up/+/%u" in printed


def test_a_gateway_refuses_a_broker_with_the_wrong_name(stack, gateway):
    vehicle = unique()
    van = gateway(start=False)
    right = van.config.read_text()
    # The same broker, whose certificate names 127.0.0.1 alone.
    van.config.write_text(right.replace("mqtts://127.0.0.1", "mqtts://localhost"))
    van.start()
    assert van.post("ford", ford_payload(vehicle)).status == 202

    wait_until(lambda: 'certificate is for another name than "localhost"' in van.log())
    van.stop()
    assert van.name not in stack.log("mosquitto")

    van.config.write_text(right)
    van.start()
    assert len(stack.readings(vehicle, 1)) == 1
    assert van.name in stack.log("mosquitto")

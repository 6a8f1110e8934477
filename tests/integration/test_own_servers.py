"""The stages against servers that `waybill up` did not start, set up as the manual says."""

import secrets
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import confluent_kafka
import psycopg
import pytest

from harness import (
    BIN,
    Gateway,
    Process,
    ford_payload,
    free_port,
    is_listening,
    run,
    unique,
    wait_until,
)

pytestmark = pytest.mark.slow

PASSWORD = secrets.token_hex(8)
JAVA = ["java", "-XX:TieredStopAtLevel=1", "-cp", f"{BIN.parent}/share/waybill/kafka/*"]

KAFKA_PROPERTIES = """
process.roles=broker,controller
node.id=1
controller.quorum.voters=1@127.0.0.1:{controller}
controller.listener.names=CONTROLLER
inter.broker.listener.name=INNER
listeners=OUTER://127.0.0.1:{port},INNER://127.0.0.1:{inner},CONTROLLER://127.0.0.1:{controller}
listener.security.protocol.map=OUTER:SASL_SSL,INNER:PLAINTEXT,CONTROLLER:PLAINTEXT
log.dirs=data
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
group.initial.rebalance.delay.ms=0
ssl.keystore.type=PEM
ssl.keystore.location=keystore.pem
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-512
listener.name.outer.plain.sasl.jaas.config={security}.plain.PlainLoginModule required \
    user_waybill="{password}";
listener.name.outer.scram-sha-512.sasl.jaas.config={security}.scram.ScramLoginModule required;
"""

WAYBILL_TOML = """
[postgres]
url = "postgresql://{role}@127.0.0.1:{postgres_port}/{role}"
password_file = "password"

[kafka]
brokers = "127.0.0.1:{kafka.port}"

[kafka.client]
"security.protocol" = "sasl_ssl"
"ssl.ca.location" = "{kafka.certificate}"
"sasl.mechanism" = "{mechanism}"
"sasl.username" = "waybill"
"sasl.password_file" = "kafka-password"

[mqtt]
url = "mqtts://127.0.0.1:{mqtt_port}"
ca = "secrets/ca.crt"
ca_key = "secrets/ca.key"
certificate = "secrets/bridge-1.crt"
key = "secrets/bridge-1.key"
acl_file = "mosquitto/waybill.acl"
"""


@pytest.fixture
def kafka(tmp_path_factory):
    """A broker that takes clients only over TLS, with a password."""
    folder, port = tmp_path_factory.mktemp("kafka"), free_port()
    request = "req -x509 -nodes -newkey rsa:2048 -subj /CN=kafka -keyout key.pem -out kafka.crt"
    run("openssl", *request.split(), "-addext", "subjectAltName=IP:127.0.0.1", cwd=folder)
    pem = (folder / "key.pem").read_text() + (folder / "kafka.crt").read_text()
    (folder / "keystore.pem").write_text(pem)
    (folder / "server.properties").write_text(
        KAFKA_PROPERTIES.format(
            port=port,
            inner=free_port(),
            controller=free_port(),
            password=PASSWORD,
            security="org.apache.kafka.common.security",
        )
    )
    scram = ["--add-scram", f"SCRAM-SHA-512=[name=waybill,password={PASSWORD}]"]
    storage = ["kafka.tools.StorageTool", "format", "-t", "x" * 21 + "A", "-c", "server.properties"]
    run(*JAVA, *storage, *scram, cwd=folder)
    with Process(*JAVA, "kafka.Kafka", "server.properties", log=folder / "log", cwd=folder) as java:
        java.wait_until(lambda: "Kafka Server started" in java.log(), "Kafka")
        yield SimpleNamespace(port=port, certificate=folder / "kafka.crt")


class Cloud:
    """A waybill.toml, with a database whose owner is no superuser."""

    def __init__(self, folder, stack, kafka, mechanism):
        self.config = folder / "waybill.toml"
        self.mqtt_port = free_port()
        role = unique("fleet").replace("-", "_")
        stack.sql(f"CREATE ROLE {role} LOGIN PASSWORD '{PASSWORD}'")
        stack.sql(f"CREATE DATABASE {role} OWNER {role}")
        self.db_url = psycopg.conninfo.make_conninfo(stack.db_url, dbname=role)
        for name in ["password", "kafka-password"]:
            (folder / name).write_text(PASSWORD)
        self.config.write_text(
            WAYBILL_TOML.format(
                role=role,
                postgres_port=stack.ports["postgres"],
                kafka=kafka,
                mechanism=mechanism,
                mqtt_port=self.mqtt_port,
            )
        )

    def waybill(self, *args, **options):
        return run("waybill", *args, "--config", self.config, **options)

    def vehicles(self):
        with psycopg.connect(self.db_url) as db:
            return db.execute("SELECT vehicle_id FROM api.readings").fetchall()


@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-512"])
def test_the_stages_run_on_a_kafka_with_tls_and_sasl(
    tmp_path, stack, kafka, monkeypatch, mechanism
):
    if mechanism != "PLAIN":
        # Debian's librdkafka is too old for SCRAM with Kafka 4. The Python client brings a new one.
        libraries = Path(confluent_kafka.__file__).parents[1] / "confluent_kafka.libs"
        monkeypatch.setenv("LD_PRELOAD", str(next(libraries.glob("librdkafka*"))))
    cloud = Cloud(tmp_path, stack, kafka, mechanism)
    cloud.waybill("setup")
    authority = (tmp_path / "secrets" / "ca.crt").read_text()
    cloud.waybill("setup")
    assert (tmp_path / "secrets" / "ca.crt").read_text() == authority

    # As Debian's mosquitto.conf takes in a folder. Only root can enter this one.
    main = tmp_path / "main.conf"
    main.write_text(f"user root\ninclude_dir {tmp_path / 'mosquitto'}\n")
    with ExitStack() as running:
        broker = Process("/usr/sbin/mosquitto", "-c", main, log=tmp_path / "mosquitto.log")
        running.enter_context(broker)
        broker.wait_until(lambda: is_listening(cloud.mqtt_port), "Mosquitto")
        command = ["run", "bridge", "unpack", "load", "--config", cloud.config]
        stages = running.enter_context(Process("waybill", *command, log=tmp_path / "stages.log"))
        van = running.enter_context(Gateway(cloud, tmp_path / "van"))

        assert van.post("ford", ford_payload("VAN")).status == 202
        assert stages.wait_until(cloud.vehicles, "a reading") == [("VAN",)]
        wait_until(lambda: cloud.waybill("audit"))
        assert PASSWORD not in stages.log()

    assert "SIGHUP" in cloud.waybill("gateway", "revoke", van.name).stderr
    assert f"user {van.name}\ntopic deny #" in (tmp_path / "mosquitto/waybill.acl").read_text()


def test_a_refused_kafka_password_is_explained(tmp_path, stack, kafka):
    cloud = Cloud(tmp_path, stack, kafka, "SCRAM-SHA-512")
    (tmp_path / "kafka-password").write_text("not-the-password")
    done = cloud.waybill("setup", status=1)
    assert "authentication" in done.stderr.lower()
    assert "older than 2.6.1" in done.stderr
    assert "not-the-password" not in done.stderr

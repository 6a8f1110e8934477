"""The peer for the whole pipeline: HTTP, SQLite, MQTT, Kafka and Postgres, batched, in Python.

It is spared TLS, raw copies, receipts, repeats, detection and the archive, all of which Waybill
does while it is timed. Each role is a process: `python -m bench.python_pipeline ROLE SETTINGS`.
"""

import json
import sqlite3
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer

import psycopg
from confluent_kafka import Consumer, Producer
from paho.mqtt.client import CallbackAPIVersion, Client

TOPIC = "python-baseline"
READINGS_PER_MESSAGE = 2_000
TABLE = """CREATE TABLE python_readings (
    vehicle_id text, measured_at timestamptz, speed_kph float8, fuel_pct float8, coolant_c float8,
    latitude float8, longitude float8, ignition boolean, PRIMARY KEY (vehicle_id, measured_at))"""


def connect(settings):
    client = Client(CallbackAPIVersion.VERSION2)
    client.connect("127.0.0.1", settings["mqtt_port"])
    return client


def normalise(ford):
    return (
        ford["vehicleId"],
        ford["timestamp"],
        ford["speedMph"] * 1.609344,
        ford["fuelLevelPct"],
        (ford["engineTempF"] - 32) / 1.8,
        ford["latitude"],
        ford["longitude"],
        ford["ignitionOn"],
    )


def edge(settings):
    buffer = sqlite3.connect(settings["buffer"])
    buffer.executescript(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE batches (body text)"
    )
    client = connect(settings)
    client.loop_start()
    unacknowledged = {}

    class Ingest(BaseHTTPRequestHandler):
        def do_POST(self):
            lines = self.rfile.read(int(self.headers["Content-Length"])).splitlines()
            rows = [normalise(ford) for ford in json.loads(b"[" + b",".join(lines) + b"]")]
            with buffer:
                for row in [row for row, sent in unacknowledged.items() if sent.is_published()]:
                    buffer.execute("DELETE FROM batches WHERE rowid = ?", [row])
                    del unacknowledged[row]
                for at in range(0, len(rows), READINGS_PER_MESSAGE):
                    body = json.dumps(rows[at : at + READINGS_PER_MESSAGE], separators=(",", ":"))
                    row = buffer.execute("INSERT INTO batches VALUES (?)", [body]).lastrowid
                    unacknowledged[row] = client.publish(TOPIC, body, qos=1)
            self.send_response(202)
            self.end_headers()

        def log_message(self, *_):
            pass

    HTTPServer(("127.0.0.1", settings["http_port"]), Ingest).serve_forever()


def bridge(settings):
    producer = Producer({"bootstrap.servers": settings["kafka"], "compression.type": "lz4"})
    client = connect(settings)

    def forward(_client, _data, message):
        producer.produce(TOPIC, message.payload)
        producer.poll(0)

    client.on_message = forward
    client.on_subscribe = lambda *_: print("ready", flush=True)
    client.subscribe(TOPIC, qos=1)
    client.loop_forever()


def load(settings):
    consumer = Consumer(
        {
            "bootstrap.servers": settings["kafka"],
            "group.id": TOPIC,
            "auto.offset.reset": "earliest",
            "enable.auto.commit": False,
        }
    )
    consumer.subscribe([TOPIC], on_assign=lambda *_: print("ready", flush=True))
    with psycopg.connect(settings["postgres"], autocommit=True) as db:
        db.execute("SET synchronous_commit = off")
        while True:
            if messages := consumer.consume(10, timeout=0.05):
                with db.cursor().copy("COPY python_readings FROM STDIN") as copy:
                    for message in messages:
                        for row in json.loads(message.value()):
                            copy.write_row(row)
                consumer.commit()


if __name__ == "__main__":
    {"edge": edge, "bridge": bridge, "load": load}[sys.argv[1]](json.loads(sys.argv[2]))

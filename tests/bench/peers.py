"""Runs the programs that Waybill is measured beside."""

import json
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from confluent_kafka.admin import AdminClient, NewTopic

from bench import python_pipeline
from bench.report import cpu_seconds
from harness import free_port, is_listening, wait_until
from harness.mosquitto import local_broker

FLUENT_BIT = """
[SERVICE]
    flush 1
    grace 1
    log_level warn
    parsers_file {folder}/parsers.conf
    storage.path {folder}/storage
    storage.sync full
[INPUT]
    name tail
    path {path}
    parser json
    read_from_head on
    exit_on_eof on
    buffer_chunk_size 1M
    buffer_max_size 1M
    storage.type filesystem
[FILTER]
    name modify
    match *
    rename vehicleId vehicle_id
    rename speedMph speed
    rename fuelLevelPct fuel_pct
[OUTPUT]
    name null
    match *
"""


def fluent_bit_cpu_seconds(path):
    """To parse a file of Ford payloads into synced storage."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "parsers.conf").write_text("[PARSER]\n    name json\n    format json\n")
        Path(folder, "main.conf").write_text(FLUENT_BIT.format(folder=folder, path=path))
        return cpu_seconds(["fluent-bit", "--quiet", "--config", f"{folder}/main.conf"])


@contextmanager
def running(*command):
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def python_baseline(stack, folder):
    """The Python pipeline, on the stack's Kafka and Postgres. Gives the URL to post to."""
    settings = {
        "http_port": free_port(),
        "buffer": f"{folder}/python.db",
        "kafka": stack.kafka,
        "postgres": stack.db_url,
    }
    stack.sql(python_pipeline.TABLE)
    admin = AdminClient({"bootstrap.servers": stack.kafka})
    admin.create_topics([NewTopic(python_pipeline.TOPIC, 1)])[python_pipeline.TOPIC].result()
    with ExitStack() as parts:
        broker = local_broker(folder, "set_tcp_nodelay true", "log_dest none")
        settings["mqtt_port"] = parts.enter_context(broker)
        for role in "load", "bridge", "edge":
            command = sys.executable, "-m", "bench.python_pipeline", role, json.dumps(settings)
            process = parts.enter_context(running(*command))
            assert role == "edge" or process.stdout.readline() == "ready\n"
        wait_until(partial(is_listening, settings["http_port"]))
        yield f"http://127.0.0.1:{settings['http_port']}/"

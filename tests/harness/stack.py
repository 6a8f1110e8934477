import json
import os
import re
import shutil
import signal
import tomllib
from contextlib import contextmanager
from pathlib import Path

import psycopg
from confluent_kafka.admin import AdminClient
from psycopg.rows import dict_row

from harness.kafka import read_topic
from harness.network import http
from harness.programs import Process, is_running, run
from harness.waiting import wait_until


class Stack:
    """`waybill up` in a folder. As a context manager it starts and stops.

    `config` is TOML for waybill.toml, to which `up` adds its own keys, even in the same tables.
    A child is named `mosquitto`, `postgres`, `kafka` (or `kafka-1` to `kafka-3`), or as its stage.
    """

    def __init__(self, folder, *args, config="", env=None):
        self.folder = Path(folder)
        self.config = self.folder / "waybill.toml"
        self.args = args
        self.extra_env = env
        self.process = None
        self._db = None
        self.folder.mkdir(parents=True, exist_ok=True)
        if config:
            self.config.write_text(config + "\n")

    def start(self):
        """Returns once it is ready."""
        env_file = self.folder / "env"
        env_file.unlink(missing_ok=True)
        self.process = self.launch()
        self.process.wait_until(env_file.exists, "the stack's env file", timeout=240)
        self.read_settings()
        return self

    def read_settings(self):
        lines = (self.folder / "env").read_text().splitlines()
        self.env = dict(line.split("=", 1) for line in lines)
        self.db_url = self.env["WAYBILL_DB"]
        self.kafka = self.env["WAYBILL_KAFKA"]
        self.url = self.env["WAYBILL_URL"]
        self.token = self.env["WAYBILL_TOKEN"]
        self.ports = tomllib.loads((self.folder / "layout.toml").read_text())["ports"]

    def launch(self):
        command = ["up", "--dir", self.folder, "--ports", "auto", *self.args]
        return Process("waybill", *command, log=self.folder / "up.log", env=self.extra_env)

    def stop(self):
        """Sends SIGTERM, and returns the exit status."""
        if self._db:
            self._db.close()
        return self.process.stop() if self.process else None

    def discard(self):
        """Stops it and frees its disk, but leaves its logs."""
        self.stop()
        for data in [*self.folder.glob("postgres*"), *self.folder.glob("kafka*")]:
            shutil.rmtree(data)

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.stop()
            raise

    def __exit__(self, *_):
        self.stop()

    # Asking it things.

    def waybill(self, *args, env=None, **options):
        """Runs a `waybill` command against it. See `run`."""
        return run("waybill", *args, env={"WAYBILL_CONFIG": self.config} | (env or {}), **options)

    def audit(self):
        return json.loads(self.waybill("audit", "--json", status=None).stdout)

    def sql(self, query, params=None):
        """The rows, as dicts. A server that is away raises AssertionError, for `wait_until`."""
        try:
            if not self._db or self._db.closed:
                self._db = psycopg.connect(self.db_url, autocommit=True, row_factory=dict_row)
            cursor = self._db.execute(query, params)
        except psycopg.OperationalError as error:
            raise AssertionError(f"Postgres: {error}") from error
        return cursor.fetchall() if cursor.description else []

    def value(self, query, params=None):
        """The first column of the first row, or None."""
        rows = self.sql(query, params)
        return next(iter(rows[0].values())) if rows else None

    def readings(self, vehicle, count=None):
        """A vehicle's readings in order, once there are at least `count`."""
        where = "FROM api.readings WHERE vehicle_id = %s"
        if count:
            wait_until(
                lambda: self.value(f"SELECT count(*) {where}", [vehicle]) >= count,
                f"{count} readings of {vehicle}",
            )
        return self.sql(f"SELECT * {where} ORDER BY measured_at", [vehicle])

    def http(self, method, path, body=None, headers=None):
        """Calls the API with the admin's token."""
        headers = {"Authorization": f"Bearer {self.token}"} | (headers or {})
        return http(method, self.url + path, body, headers)

    def metrics(self, stage):
        return self._ask(stage, "/metrics").text

    def metric(self, stage, series):
        return float(re.search(rf"^{re.escape(series)} (\S+)$", self.metrics(stage), re.M)[1])

    def is_healthy(self, stage):
        return self._ask(stage, "/healthz").status == 200

    def _ask(self, stage, path):
        return http("GET", f"http://127.0.0.1:{self.ports[f'{stage}-metrics']}{path}")

    def wait_until_loaded(self):
        """Waits until all that is in waybill.telemetry now has been loaded."""
        ends = {m.partition(): m.offset() + 1 for m in self.read_topic("waybill.telemetry")}
        query = (
            "SELECT next_offset FROM stage_offsets"
            " WHERE stage = 'load' AND topic = 'waybill.telemetry' AND partition = %s"
        )
        wait_until(lambda: all((self.value(query, [p]) or 0) >= end for p, end in ends.items()))

    def read_topic(self, topic, key=None):
        return read_topic(self.kafka, topic, key)

    def kafka_topics(self):
        return AdminClient({"bootstrap.servers": self.kafka}).list_topics(timeout=60).topics

    def log_files(self):
        return [self.folder / "up.log", *sorted(self.folder.glob("logs/*.log"))]

    def log(self, child):
        return (self.folder / "logs" / f"{child}.log").read_text(errors="replace")

    # Breaking it.

    def pids(self):
        """Of the children that are running, by name."""
        found = {}
        for file in self.folder.glob("run/*.pid"):
            try:
                found[file.stem] = int(file.read_text())
            except FileNotFoundError:
                continue
        return {name: pid for name, pid in found.items() if is_running(pid)}

    def pid(self, child):
        return wait_until(lambda: self.pids().get(child), f"{child} to be running")

    def kill(self, child, number=signal.SIGKILL):
        """Ends a child, which `up` will start again. Returns the process id that it had."""
        pid = self.pid(child)
        os.kill(pid, number)
        wait_until(lambda: not is_running(pid), f"{child} to end")
        return pid

    @contextmanager
    def paused(self, *children):
        """Freezes children: their connections stay open, and silent."""
        pids = [self.pid(child) for child in children]
        try:
            for pid in pids:
                os.kill(pid, signal.SIGSTOP)
            yield
        finally:
            for pid in filter(is_running, pids):
                os.kill(pid, signal.SIGCONT)

    @contextmanager
    def down(self, *children, number=signal.SIGKILL):
        """Ends children, and keeps them and any that `kill` ends from restarting meanwhile."""
        for child in children:
            self.pid(child)
        self.process.signal(signal.SIGSTOP)
        try:
            for child in children:
                self.kill(child, number)
            yield
        finally:
            self.process.signal(signal.SIGCONT)
        for child in children:
            self.pid(child)

import json
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

from harness.network import free_port, http, is_listening
from harness.programs import Process, run
from harness.text import to_toml, unique

FORD = {"name": "ford", "format": "ford", "listen": True}
_AN_HOUR_AGO = datetime.now(UTC).replace(microsecond=0) - timedelta(hours=1)


def ford_payload(vehicle, at=0, **fields):
    """A reading at a datetime, or at that many seconds after a fixed time an hour ago."""
    if not isinstance(at, datetime):
        at = _AN_HOUR_AGO + timedelta(seconds=at)
    return {"vehicleId": vehicle, "timestamp": at.isoformat(), "speedMph": 30} | fields


class Gateway:
    """An enrolled gateway and its agent. As a context manager it starts and ends the agent.

    Each source is a dict of the keys of a `[[source]]`, in which `"listen": True` picks a port.
    The default is one Ford source named `ford`. `extra` is more TOML, such as an `[uplink]`.
    """

    def __init__(
        self, stack, folder, sources=(FORD,), name=None, vehicles=None, feeds=None, extra=""
    ):
        self.name = name or unique("gateway")
        self.folder = Path(folder)
        self.config = self.folder / "edge.toml"
        self.log_file = self.folder / "agent.log"
        self.ports = {}
        self.process = None
        self.program = ["waybill-edge"]

        scope = ["--vehicles", vehicles] if vehicles else []
        scope += ["--feeds", feeds] if feeds else []
        stack.waybill("gateway", "add", self.name, *scope, "--out", self.folder)
        self.append(extra)
        for source in sources:
            self.add_source(source)

    def append(self, toml):
        with self.config.open("a") as config:
            config.write(f"\n{toml}\n")

    def add_source(self, source):
        if source.get("listen") is True:
            self.ports[source["name"]] = free_port()
            source = source | {"listen": f"127.0.0.1:{self.ports[source['name']]}"}
        self.append("[[source]]\n" + to_toml(source))

    def start(self, env=None):
        """Returns once the agent's ports are open."""
        self.process = Process(
            *self.program, "run", "--config", self.config, log=self.log_file, env=env
        )
        for port in self.ports.values():
            self.process.wait_until(partial(is_listening, port), "the agent's port")
        return self

    def stop(self):
        return self.process.stop()

    def kill(self):
        if self.process:
            self.process.kill()

    def log(self):
        return self.process.log()

    def url(self, source="ford"):
        return f"http://127.0.0.1:{self.ports[source]}/sources/{source}"

    def post(self, source, body, headers=None):
        return http("POST", self.url(source), body, headers)

    def edge(self, *args, **options):
        """Runs a `waybill-edge` command on this gateway's configuration."""
        return run(*self.program, *args, "--config", self.config, **options)

    def status(self):
        return json.loads(self.edge("status", "--json").stdout)

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()

"""Every format, transport and command of the agent: at one record, the usual size and ten times it.

A row's figure is the rate at the largest size. After it come the processor time and peak memory at
each size, and how the time beyond start-up grew: 10 times is in step with the input.
WAYBILL_SWEEP keeps only the rows whose names hold its text.
"""

import os
import signal
import socket
import subprocess
import tempfile
import threading
import tty
from collections.abc import Callable
from contextlib import contextmanager
from functools import partial
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple

from bench import inputs
from bench.edge import offline_agent, peak_mb
from harness import BIN, free_port, wait_until
from harness.mosquitto import local_broker


class Shape(NamedTuple):
    format: str
    make: Callable[[int], bytes]
    usual: int = 50_000
    mapping: str = ""
    header: bytes = b""


SHAPES = {
    "ford": Shape("ford", inputs.ford),
    "ford, one reading of each vehicle": Shape("ford", inputs.ford_one_each),
    "ford, one vehicle": Shape("ford", inputs.ford_one_vehicle, 200_000),
    "ford, all duplicates": Shape("ford", inputs.ford_duplicates),
    "ford, indented": Shape("ford", inputs.ford_indented, 20_000),
    "ford, all on one line": Shape("ford", inputs.ford_one_line, 20_000),
    "ford, an unusable value in each": Shape("ford", inputs.ford_unusable_value, 20_000),
    "ford, NaN in each": Shape("ford", inputs.ford_as_python_writes, 20_000),
    "ford, all rejects: no such date": Shape("ford", inputs.ford_untimed, 10_000),
    "ford, all rejects: cut short": Shape("ford", inputs.ford_cut_short, 10_000),
    "ford, all rejects: never closed": Shape("ford", inputs.ford_unclosed, 10_000),
    "ford, all rejects: not JSON": Shape("ford", inputs.junk, 20_000),
    "toyota": Shape("toyota", inputs.toyota, 20_000),
    "bmw": Shape("bmw", inputs.bmw, 20_000),
    "openxc": Shape("openxc", inputs.openxc),
    "json, 500 extra signals": Shape(
        "json", inputs.json_extras(inputs.NAMES), 400, inputs.EXTRAS_MAPPING
    ),
    "json, the same in another order": Shape(
        "json", inputs.json_extras(inputs.NAMES[::-1]), 400, inputs.EXTRAS_MAPPING
    ),
    "csv": Shape("csv", inputs.csv, 50_000, inputs.CSV_MAPPING, inputs.CSV_HEADER),
    "csv, from a French spreadsheet": Shape(
        "csv", inputs.spreadsheet, 10_000, inputs.CSV_MAPPING, inputs.SPREADSHEET_HEADER
    ),
    "csv, all rejects": Shape(
        "csv", inputs.csv_untimed, 10_000, inputs.CSV_MAPPING, inputs.CSV_HEADER
    ),
    "csv, 500 extra signals": Shape(
        "csv", inputs.csv_extras, 400, inputs.EXTRAS_MAPPING, inputs.EXTRAS_HEADER
    ),
    "nmea": Shape("nmea", inputs.nmea, 20_000),
    "nmea, all rejects": Shape("nmea", inputs.junk, 20_000),
    "gpsd": Shape("gpsd", inputs.gpsd, 20_000),
    "candump": Shape("candump", inputs.j1939),
    "candump, all rejects": Shape("candump", inputs.junk, 20_000),
    "gtfs-rt": Shape("gtfs-rt", inputs.gtfs_realtime, 10_000),
    "tfl-arrivals": Shape("tfl-arrivals", inputs.tfl_arrivals, 10_000),
    "tfl-status": Shape("tfl-status", inputs.tfl_status, 10_000),
    "tfl-stops": Shape("tfl-stops", inputs.tfl_stops, 10_000),
}
RECORDED = {
    "bmw-app": ("oem/bmw/G26-state.json", 500),
    "smartcar": ("oem/smartcar/webhook-polestar_2_all.json", 500),
    "toyota-connected": ("oem/toyota/v1_global_remote_status.json", 1000),
}


def sweep(report, what, count, measure, unit="records"):
    """`measure(size)` gives processor seconds and peak MB at size 0 (the least), 1 or 10."""
    if os.environ.get("WAYBILL_SWEEP", "") not in what:
        return
    costs = [measure(size) for size in (0, 1, 10)]
    least, usual, tenfold = (seconds for seconds, _ in costs)
    each = ", ".join(f"{seconds * 1e3:.0f} ms {peak:.0f} MB" for seconds, peak in costs)
    growth = (tenfold - least) / max(usual - least, 1e-3)
    report.row(what, count * 10 / tenfold, f"{unit}/CPU-s; {each}; grew {growth:.1f} times")


def sweep_shape(report, how, what, shape, measure):
    """`measure` gets a source's keys, the input and its number of records."""

    def at(size):
        data = inputs.rounds(shape.make(shape.usual if size else 1), size or 1)
        source = {"format": shape.format, "vehicle": "van-1"}
        with tempfile.NamedTemporaryFile("w", suffix=".toml") as mapping:
            print(shape.mapping, file=mapping, flush=True)
            source |= {"mapping": mapping.name} if shape.mapping else {}
            return measure(source, shape.header + data, shape.usual * size or 1)

    sweep(report, f"{how}: {what}", shape.usual, at)


def seconds_at_exit(child):
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    return usage.ru_utime + usage.ru_stime


def command_cost(*arguments):
    """Through time(1), since a child of this process starts with this process's peak."""
    with tempfile.NamedTemporaryFile("r") as peak:
        timed = ["time", "--quiet", "-f", "%M", "-o", peak.name, BIN / "waybill-edge", *arguments]
        child = subprocess.Popen(timed, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        seconds = seconds_at_exit(child)
        assert child.returncode in (0, 1), arguments  # 1 if all the input is rejects.
        return seconds, int(peak.read()) * 1024 / 1e6


def normalize(source, data, _count):
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(data)
        return command_cost("normalize", *(f"--{k}={v}" for k, v in source.items()), file.name)


def agent_cost(source, feed, is_done):
    """From an agent's start to its end. `is_done` gets its source's part of the status."""
    with offline_agent({"name": "in"} | source) as (agent, status):
        feed(agent)
        wait_until(lambda: is_done(status()["sources"][0]))
        peak = peak_mb(agent)
        agent.signal(signal.SIGTERM)
        return seconds_at_exit(agent.popen), peak


def has_taken(count):
    return lambda source: source["records"] + source["rejects"] + source["dropped"] >= count


def by_file(source, data, _count):
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(data)
        return agent_cost(source | {"file": file.name}, lambda _: None, lambda s: s["caught_up"])


def by_listen(source, data, _count, lines_each=None):
    """On one connection."""
    address = f"127.0.0.1:{free_port()}"
    bodies = [data]
    if lines_each:
        lines = data.splitlines(keepends=True)
        bodies = [b"".join(lines[n : n + lines_each]) for n in range(0, len(lines), lines_each)]

    def post(_agent):
        connection = HTTPConnection(address)
        for body in bodies:
            connection.request("POST", "/sources/in", body)
            answer = connection.getresponse()
            assert (answer.status, answer.read())[0] == 202
        connection.close()

    return agent_cost(source | {"listen": address}, post, lambda _: True)


@contextmanager
def web_server(body):
    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def by_one_poll(source, data, count):
    with web_server(data) as url:
        return agent_cost(source | {"poll": url}, lambda _: None, has_taken(count))


def by_a_poll_each(source, data, count):
    with web_server(data.splitlines()[0]) as url:
        vehicles = [f"V-{n}" for n in range(count)]
        keys = {"poll": url + "{vehicle}", "vehicles": vehicles, "interval": "2s"}
        return agent_cost(source | keys, lambda _: None, has_taken(count))


def by_mqtt(source, data, count):
    """A message for each line."""
    settings = "max_queued_messages 0", "log_dest none"
    with tempfile.TemporaryDirectory() as folder, local_broker(folder, *settings) as port:

        def publish(agent):
            wait_until(lambda: "subscribed" in agent.log())
            command = ["mosquitto_pub", "-L", f"mqtt://127.0.0.1:{port}/t", "-q", "1", "-l"]
            subprocess.run(command, input=data, check=True)

        keys = {"mqtt": f"mqtt://127.0.0.1:{port}", "topic": "t"}
        return agent_cost(source | keys, publish, has_taken(count))


def by_serial(source, data, count):
    receiver, port = os.openpty()
    tty.setraw(port)
    with open(receiver, "wb") as out, open(port, "rb"):

        def say(_agent):
            out.write(data)
            out.flush()

        return agent_cost(source | {"serial": os.ttyname(port)}, say, has_taken(count))


def by_gpsd(source, data, count):
    """From a stand-in, since the real one gives fixes no faster than a receiver."""
    with socket.create_server(("127.0.0.1", 0)) as server:

        def say(_agent):
            with server.accept()[0] as client:
                client.sendall(b'{"class":"VERSION"}\n')
                client.recv(100)
                client.sendall(data)

        address = f"127.0.0.1:{server.getsockname()[1]}"
        return agent_cost(source | {"gpsd": address}, say, has_taken(count))


def transports(report):
    def row(how, measure, what, usual=None):
        shape = SHAPES[what]
        sweep_shape(report, how, what, shape._replace(usual=usual or shape.usual), measure)

    for what in (
        "ford",
        "ford, one reading of each vehicle",
        "ford, all duplicates",
        "ford, all rejects: cut short",
        "json, 500 extra signals",
        "csv",
        "nmea",
        "candump",
        "candump, all rejects",
        "gtfs-rt",
        "tfl-arrivals",
    ):
        row("file", by_file, what)
    row("listen, 1 a request", partial(by_listen, lines_each=1), "ford", 300)
    in_batches = partial(by_listen, lines_each=10_000)
    row("listen, 10,000 a request", in_batches, "ford, one reading of each vehicle")
    row("listen, one request", by_listen, "ford", 32_000)
    row("listen, one request", by_listen, "ford, all rejects: never closed")
    row("listen, one request", by_listen, "csv, 500 extra signals")
    row("listen, one request", by_listen, "candump, all rejects", 100_000)
    row("poll, one reply", by_one_poll, "gtfs-rt")
    row("poll, a request each", by_a_poll_each, "ford", 100)
    row("mqtt, 1 a message", by_mqtt, "ford", 2_000)
    row("serial", by_serial, "nmea", 5_000)
    row("gpsd", by_gpsd, "gpsd")
    report.skip("can", "an interface needs root; the benchmark `can` uses socket pairs")


def commands(report):
    def cost(command, size):
        address = f"127.0.0.1:{free_port()}"
        names = [f"in-{n}" for n in range(100 * size or 1)]
        sources = [{"name": name, "format": "smartcar", "listen": address} for name in names]
        with offline_agent(*sources) as (agent, _):
            return command_cost(command, "--config", agent.log_file.with_name("edge.toml"))

    for command in "check", "status":
        sweep(
            report, f"{command}: 1, 100 and 1,000 sources", 100, partial(cost, command), "sources"
        )


def run(report):
    for what, shape in SHAPES.items():
        sweep_shape(report, "normalize", what, shape, normalize)
    for name, (sample, usual) in RECORDED.items():
        if path := report.sample(sample):
            shape = Shape(name, path.read_bytes().__mul__, usual)
            sweep_shape(report, "normalize", name, shape, normalize)
    transports(report)
    commands(report)

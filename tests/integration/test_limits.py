"""Bombs, deep nesting and oversized bodies are refused, by programs that have little memory."""

import json
import resource
import socket
import threading
import zipfile
import zlib
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from harness import BIN, ford_payload, run, wait_until
from harness.gateway import FORD
from harness.transit import feed, write_gtfs

MIB = 1 << 20
CAP = 400 * MIB
DEPTH = 300_000


def capped(program, *args, **options):
    return run("prlimit", f"--data={CAP}", BIN / program, *args, **options)


def cap(agent):
    resource.prlimit(agent.process.pid, resource.RLIMIT_DATA, (CAP, CAP))


@pytest.mark.parametrize("form", ["ford", "smartcar", "tfl-arrivals", "gpsd"])
@pytest.mark.parametrize("opening, closing", [("[", "]"), ('{"a":', "}")])
def test_deep_json_is_a_reject(form, opening, closing):
    text = '{"class":"TPV","a":' + opening * DEPTH + "1" + closing * DEPTH + "}\n"
    arguments = ["normalize", "--format", form, "--vehicle", "V", "-"]
    done = capped("waybill-edge", *arguments, input=text, status=1)
    assert [json.loads(line)["kind"] for line in done.stdout.splitlines()] == ["reject"]


@pytest.mark.parametrize(
    "toml",
    [
        "a = " + "[" * DEPTH + "]" * DEPTH,
        "a = " + "{a = " * DEPTH + "1" + "}" * DEPTH,
        "a." * DEPTH + "a = 1",
        "[" + '",".' * DEPTH + "a]",
        "a = " + ("{" + "a." * 20 + "a = ") * 200 + "1" + "}" * 200,
    ],
    ids=["arrays", "inline tables", "dotted key", "quoted table name", "both"],
)
def test_deep_toml_is_refused(tmp_path, toml):
    (tmp_path / "edge.toml").write_text(toml)
    done = capped("waybill-edge", "check", "--config", tmp_path / "edge.toml", status=2)
    assert "edge.toml:1: " in done.stderr and "nested" in done.stderr


def test_deep_geojson_is_refused(stack):
    text = '{"type":"GeometryCollection","geometries":[' * 50_000 + "]}" * 50_000
    done = capped("waybill", "geofence", "add", "-", "--config", stack.config, input=text, status=2)
    assert "depth" in done.stderr or "deep" in done.stderr


def test_a_zip_bomb_is_refused(tmp_path):
    bomb = write_gtfs(tmp_path / "gtfs.zip", ["T,A,1,08:00:00,08:00:00"])
    with zipfile.ZipFile(bomb, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("frequencies.txt", b"trip_id\n" + (b"T" * 99_999 + b"\n") * 200)
    (tmp_path / "feed.pb").write_bytes(feed(1_800_000_000))
    arguments = ["normalize", "--format", "gtfs-rt", "--gtfs", bomb, tmp_path / "feed.pb"]
    assert "times its own size" in capped("waybill-edge", *arguments, status=2).stderr


def test_a_gzip_bomb_in_a_reply_is_refused(gateway):
    packer = zlib.compressobj(wbits=31)
    head = packer.compress(b"[") + packer.flush(zlib.Z_FULL_FLUSH)
    spaces = packer.compress(b" " * MIB) + packer.flush(zlib.Z_FULL_FLUSH)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Encoding: gzip\r\n\r\n")
            self.wfile.write(head + spaces * 2048)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.handle_error = lambda *_: None  # The agent hangs up.
        url = f"http://127.0.0.1:{server.server_port}/"
        agent = gateway([FORD, {"name": "api", "format": "ford", "poll": url, "interval": "1h"}])
        cap(agent)
        threading.Thread(target=server.handle_request, daemon=True).start()
        wait_until(lambda: "the response is over the limit" in agent.log())
    assert agent.stop() == 0


def test_an_oversized_body_is_refused_whether_or_not_it_states_its_size(gateway):
    agent = gateway()
    cap(agent)
    assert agent.post("ford", b"", {"Content-Length": 2048 * MIB}).status == 413

    with socket.create_connection(("127.0.0.1", agent.ports["ford"]), timeout=60) as client:
        client.sendall(
            b"POST /sources/ford HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n"
        )
        for _ in range(65):
            client.sendall(b"100000\r\n" + b" " * MIB + b"\r\n")
        assert client.recv(12) == b"HTTP/1.1 413"
    assert agent.post("ford", ford_payload(agent.name)).status == 202

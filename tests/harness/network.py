import json
import random
import socket
from dataclasses import dataclass
from email.message import Message
from http.client import HTTPConnection, HTTPException
from urllib.parse import urlsplit

# Below both the ports of `waybill up --ports auto` and those of outgoing connections.
_ports = random.SystemRandom().sample(range(2000, 12000), 10000)


def free_port():
    """A loopback port that is free, and was not given before."""
    while True:
        port = _ports.pop()
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
        return port


def is_listening(port, host="127.0.0.1"):
    with socket.socket() as probe:
        return probe.connect_ex((host, port)) == 0


@dataclass
class Response:
    status: int  # Zero if there was no answer.
    body: bytes
    headers: Message

    @property
    def text(self):
        return self.body.decode()

    def json(self):
        return json.loads(self.body)


def http(method, url, body=None, headers=None, timeout=60):
    """One call. A body that is not bytes or text is sent as JSON."""
    headers = dict(headers or {})
    if body is not None and not isinstance(body, bytes | str):
        body = json.dumps(body)
        headers.setdefault("Content-Type", "application/json")
    if isinstance(body, str):
        body = body.encode()
    parts = urlsplit(url)
    connection = HTTPConnection(parts.netloc, timeout=timeout)
    try:
        connection.request(method, url.split(parts.netloc, 1)[1] or "/", body, headers)
        answer = connection.getresponse()
        return Response(answer.status, answer.read(), answer.headers)
    except (OSError, HTTPException) as error:
        return Response(0, repr(error).encode(), Message())
    finally:
        connection.close()

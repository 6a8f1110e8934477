import json
from dataclasses import dataclass
from http.client import HTTPConnection
from urllib.parse import urlsplit


@dataclass
class Message:
    event: str
    id: str
    data: dict


class LiveStream:
    """A client of `/api/v1/stream`, which reads only when asked to. A context manager."""

    def __init__(self, stack, last_id=None):
        headers = {"Authorization": f"Bearer {stack.token}", "Last-Event-ID": last_id or ""}
        connection = HTTPConnection(urlsplit(stack.url).netloc, timeout=90)
        connection.request("GET", "/api/v1/stream", headers=headers)
        self.response = connection.getresponse()
        assert self.response.status == 200, self.response.read()

    def next(self):
        lines = iter(lambda: self.response.readline().decode().rstrip("\n"), "")
        fields = dict(line.split(": ", 1) for line in lines)
        return Message(fields["event"], fields["id"], json.loads(fields["data"]))

    def until(self, part, **wanted):
        """The next row in that part of a message that has these values. There is one a second."""
        for _ in range(120):
            for row in self.next().data.get(part, []):
                if wanted.items() <= row.items():
                    return row
        raise TimeoutError(f"the stream had no {wanted} among its {part}")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.response.close()

import re

from harness.network import free_port, http, is_listening
from harness.programs import Process


class Link(Process):
    """`waybill-sim link` in front of a port, with any more of its options. A context manager."""

    def __init__(self, to_port, *options, log):
        self.port, self._control = free_port(), free_port()
        addresses = ["--listen", self.port, "--to", to_port, "--control", self._control]
        super().__init__("waybill-sim", "link", *addresses, *options, log=log)
        self.wait_until(lambda: is_listening(self._control), "the link's control port")

    def set(self, profile):
        answer = http("POST", f"http://127.0.0.1:{self._control}", profile)
        assert answer.status == 200, answer.text

    def counts(self):
        return http("GET", f"http://127.0.0.1:{self._control}").json()

    def carry(self, gateway):
        """Has a gateway connect through it, from its agent's next start."""
        config = gateway.config.read_text()
        gateway.config.write_text(re.sub(r"(mqtts://[^:]+):\d+", rf"\1:{self.port}", config))

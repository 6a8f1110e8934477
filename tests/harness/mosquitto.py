import os
import shutil
from contextlib import contextmanager

from harness.network import free_port, is_listening
from harness.programs import Process


@contextmanager
def local_broker(folder):
    """A Mosquitto of its own on loopback, with no TLS and no limit on queues. Gives its port."""
    port, config = free_port(), folder / "mosquitto.conf"
    config.write_text(f"listener {port} 127.0.0.1\nallow_anonymous true\nmax_queued_messages 0\n")
    mosquitto = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
    with Process(mosquitto, "-c", config, log=folder / "mosquitto.log") as broker:
        broker.wait_until(lambda: is_listening(port), "the local broker")
        yield port

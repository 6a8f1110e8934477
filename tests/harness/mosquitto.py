import os
import shutil
from contextlib import contextmanager
from pathlib import Path

from harness.network import free_port, is_listening
from harness.programs import Process


@contextmanager
def local_broker(folder, *settings):
    """A Mosquitto on loopback, with no TLS and these lines of configuration. Gives its port."""
    port, config = free_port(), Path(folder, "mosquitto.conf")
    lines = f"listener {port} 127.0.0.1", "allow_anonymous true", *settings
    config.write_text("".join(f"{line}\n" for line in lines))
    mosquitto = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
    with Process(mosquitto, "-c", config, log=config.with_suffix(".log")) as broker:
        broker.wait_until(lambda: is_listening(port), "the local broker")
        yield port

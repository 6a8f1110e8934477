"""A local S3 server."""

import sys
from functools import partial

from harness.network import free_port, http, is_listening
from harness.programs import Process
from harness.text import to_toml


class S3(Process):
    """moto's server, with one bucket. It checks no signature, and lists three objects a page."""

    def __init__(self, folder):
        port = free_port()
        self.endpoint = f"http://127.0.0.1:{port}"
        self.key_file = folder / "s3-key"
        self.key_file.write_text("not-a-real-key\n")
        env = {
            "AWS_ACCESS_KEY_ID": "none",
            "AWS_SECRET_ACCESS_KEY": "none",
            "AWS_EC2_METADATA_DISABLED": "true",
            "MOTO_S3_DEFAULT_MAX_KEYS": "3",
        }
        command = [sys.executable, "-m", "moto.server", "--host", "127.0.0.1", "--port", port]
        super().__init__(*command, log=folder / "s3.log", env=env)
        self.wait_until(partial(is_listening, port), "the S3 server's port")
        assert http("PUT", f"{self.endpoint}/fleet", b"").status == 200

    def settings(self):
        """The keys of `[archive]` that lead to it."""
        keys = {"access_key_file": self.key_file, "secret_key_file": self.key_file}
        return to_toml({"location": "s3://fleet/waybill", "endpoint": self.endpoint} | keys)

from contextlib import contextmanager
from functools import partial

from harness.network import free_port, is_listening
from harness.programs import Process
from harness.text import to_toml


@contextmanager
def second_api(stack, folder, **keys):
    """Another api stage on a stack's database, with more keys of `[api]`. Gives its address."""
    port, config = free_port(), folder / "waybill.toml"
    api = {"listen": f"127.0.0.1:{port}", "read_token_env": "TOKEN"} | keys
    tables = {"postgres": {"url_env": "DB"}, "kafka": {"brokers": stack.kafka}, "api": api}
    config.write_text(to_toml(tables))
    secrets = {"DB": stack.db_url, "TOKEN": stack.token}
    command = ["waybill", "run", "api", "--config", config]
    with Process(*command, log=folder / "api.log", env=secrets) as process:
        process.wait_until(partial(is_listening, port), "the API")
        yield api["listen"]

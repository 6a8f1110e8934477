"""Measures lag, memory, open files and the buffers, from outside the programs."""

import json
import os
import time
from contextlib import suppress

import psycopg

from harness.programs import family, private_megabytes

INTERVAL_S = 10

LAG = """
SELECT 'fleet', extract(epoch FROM now() - min(newest))::float8 FROM tracks WHERE source = 'ford'
UNION ALL
SELECT 'transit', extract(epoch FROM now() - min(measured_at))::float8 FROM api.feeds"""


def _sample(stack, gateways):
    sample = {"lag_s": {}, "memory_mb": {}, "open_files": {}, "buffer_mb": {}}
    sample["load"] = {"machine": os.getloadavg()[0]}
    pids = stack.pids() | {gateway.name: gateway.process.pid for gateway in gateways}
    for name, pid in pids.items():
        with suppress(OSError):
            members = family(pid)
            sample["memory_mb"][name] = round(sum(map(private_megabytes, members)), 1)
            sample["open_files"][name] = sum(len(os.listdir(f"/proc/{p}/fd")) for p in members)
    for gateway in gateways:
        with suppress(OSError):
            files = gateway.folder.glob("buffer.db*")
            sample["buffer_mb"][gateway.name] = sum(file.stat().st_size for file in files) / 1e6
    with suppress(psycopg.OperationalError), psycopg.connect(stack.db_url, connect_timeout=3) as db:
        sample["lag_s"] = {name: lag for name, lag in db.execute(LAG) if lag is not None}
    return sample


def keep_sampling(stack, gateways, file, began, stopping):
    with file.open("w", buffering=1) as output:
        while not stopping.wait(INTERVAL_S):
            print(json.dumps({"at": time.time() - began} | _sample(stack, gateways)), file=output)

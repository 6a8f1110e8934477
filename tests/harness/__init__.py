"""Runs Waybill's programs, on real servers, for the integration tests and the benchmarks."""

from harness.gateway import Gateway, ford_payload
from harness.network import Response, free_port, http, is_listening
from harness.programs import BIN, ROOT, Process, cpu_seconds, family, is_running, run
from harness.stack import Stack
from harness.text import to_toml, unique
from harness.waiting import wait_until

__all__ = [
    "BIN",
    "ROOT",
    "Gateway",
    "Process",
    "Response",
    "Stack",
    "cpu_seconds",
    "family",
    "ford_payload",
    "free_port",
    "http",
    "is_listening",
    "is_running",
    "run",
    "to_toml",
    "unique",
    "wait_until",
]

"""The fixtures of the integration tests, on a stack of their own, and the table of results."""

import os
import signal
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest

from harness import Stack
from integration.conftest import (  # noqa: F401
    gateway,
    private_stack,
    pytest_runtest_makereport,
    stack,
)
from outage.disk import mounted
from outage.trial import Trial


class RunningStack(Stack):
    """A `waybill up` that someone else started, and that stays."""

    def start(self):
        self.read_settings()
        status = Path(f"/proc/{self.pid('bridge')}/status").read_text()
        parent = int(status.partition("PPid:")[2].split()[0])
        self.process = SimpleNamespace(signal=lambda number: os.kill(parent, number))
        return self

    def stop(self):
        self.process.signal(signal.SIGCONT)


@pytest.fixture(scope="session")
def session_stack(tmp_path_factory):
    if folder := os.environ.get("WAYBILL_STACK"):
        with RunningStack(folder) as running:
            yield running
        return
    own = Stack(tmp_path_factory.mktemp("stack"))
    try:
        yield own.start()
    finally:
        own.discard()


@pytest.fixture
def note(record_property):
    """Fills in the test's row of the table."""

    def row(accepted, stored, evicted, recovery_s):
        record_property("outage", (accepted, stored, evicted, round(recovery_s, 1)))

    return row


@pytest.fixture
def start_trial(request, gateway, note):  # noqa: F811
    with ExitStack() as cleanup:

        def start(on=None, extra=""):
            on = on or request.getfixturevalue("stack")
            started = cleanup.enter_context(Trial(on, gateway, note, extra))
            started.flows()
            return started

        yield start


@pytest.fixture
def trial(start_trial):
    return start_trial()


@pytest.fixture
def small_disk(tmp_path_factory):
    """Mounts a disk of so many megabytes. Ask for it before the fixtures that use it."""
    with ExitStack() as cleanup:
        yield lambda size: cleanup.enter_context(mounted(tmp_path_factory.mktemp("disk"), size))


def pytest_terminal_summary(terminalreporter):
    reports = [
        report
        for outcome in ["passed", "failed", "error", "skipped"]
        for report in terminalreporter.getreports(outcome)
        if report.nodeid.startswith("tests/outage/")
    ]
    if not reports:
        return
    terminalreporter.section("faults")
    columns = "{:<64} {:>9} {:>9} {:>8} {:>12}  {}"
    terminalreporter.line(columns.format("", "accepted", "stored", "evicted", "recovery, s", ""))
    for report in reports:
        name = report.nodeid.partition("::test_")[2].replace("_", " ")
        figures = dict(report.user_properties).get("outage", ["-"] * 4)
        terminalreporter.line(columns.format(name, *figures, report.outcome))

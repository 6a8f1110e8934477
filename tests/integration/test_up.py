"""`waybill up` as a supervisor."""

import os
import pwd
import shutil
import stat
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg
import pytest

from harness import (
    BIN,
    Process,
    Stack,
    ford_payload,
    is_listening,
    is_running,
    run,
    wait_until,
)
from harness.manual import example

QUICK_FAILOVER = '[kafka.client]\n"session.timeout.ms" = 3000'


def descendants(pid):
    tasks = Path(f"/proc/{pid}/task").glob("*/children")
    try:
        children = [int(child) for task in tasks for child in task.read_text().split()]
    except (FileNotFoundError, ProcessLookupError):
        return []
    return children + [below for child in children for below in descendants(child)]


def owner(pid):
    return Path(f"/proc/{pid}").stat().st_uid


def test_it_keeps_data_and_settings_and_leaves_nothing_behind(private_stack, gateway, tmp_path):
    folder = tmp_path / ("long " * 30) / "Lódz's $fleet, #1"
    stack = private_stack(
        folder=folder, config="[kafka]\npartitions = 2  # mine\n" + QUICK_FAILOVER
    )
    sourced = run("bash", "-c", '. ./env && cat "$WAYBILL_CONFIG"', cwd=folder)
    assert sourced.stdout == stack.config.read_text()
    van = gateway(stack=stack)
    van.post("ford", ford_payload("VAN", 0))
    stack.readings("VAN", 1)
    before = stack.ports, stack.db_url, stack.token

    started = descendants(stack.process.pid)
    assert set(stack.pids().values()) < set(started)
    stack.process.kill()
    wait_until(lambda: not any(map(is_running, started)))

    van.post("ford", ford_payload("VAN", 1))
    stack.start()
    assert (stack.ports, stack.db_url, stack.token) == before
    assert "partitions = 2  # mine" in stack.config.read_text()
    van.stop()
    van.start()
    assert len(stack.readings("VAN", 2)) == 2

    started = descendants(stack.process.pid)
    assert stack.stop() == 0
    assert not any(map(is_running, started))
    assert not (folder / "env").exists()
    assert stack.pids() == {}


def test_a_child_that_dies_is_started_again(stack):
    killed = stack.kill("bridge")
    assert stack.pid("bridge") != killed
    wait_until(lambda: "bridge was killed by signal 9" in stack.process.log())
    wait_until(lambda: stack.is_healthy("bridge"))


def test_a_second_up_is_refused_and_disturbs_nothing(stack):
    pids = stack.pids()
    assert "another `waybill up`" in run("waybill", "up", "--dir", stack.folder, status=1).stderr
    assert (stack.folder / "env").exists()
    assert stack.pids() == pids


def test_it_is_private_by_default(stack):
    for name, port in stack.ports.items():
        wait_until(partial(is_listening, port), name)
        assert not is_listening(port, "127.0.0.2"), name
    for secret in [stack.folder / "env", *stack.folder.glob("secrets/*[!t]")]:
        assert stat.S_IMODE(secret.stat().st_mode) == 0o600, secret
    assert 0 not in [owner(stack.pid("postgres")), owner(stack.pid("mosquitto"))]

    with pytest.raises(psycopg.OperationalError, match="password"):
        psycopg.connect(stack.db_url, password="wrong")
    password = psycopg.conninfo.conninfo_to_dict(stack.db_url)["password"]
    for file in stack.log_files():
        text = file.read_text(errors="replace")
        assert password not in text and stack.token not in text, file


@pytest.mark.parametrize(
    ("args", "config", "message"),
    [
        (["--brokers", "2"], "", "--brokers is 1 or 3"),
        (["--public-host", "https://fleet.example"], "", "--public-host is the name"),
        ([], "[kafka]\npartitons = 2", "partitons"),
    ],
)
def test_a_mistake_is_named_before_anything_starts(tmp_path, args, config, message):
    (tmp_path / "waybill.toml").write_text(config)
    done = run("waybill", "up", "--dir", tmp_path, "--ports", "auto", *args, status=2)
    assert message in done.stderr
    assert not list(tmp_path.glob("logs/*"))


def test_it_does_not_take_over_a_folder_of_other_things(tmp_path):
    (tmp_path / "env").write_text("precious")
    assert "folder of its own" in run("waybill", "up", "--dir", tmp_path, status=2).stderr
    assert (tmp_path / "env").read_text() == "precious"


class Unprivileged(Stack):
    """Runs a copy of the program, since `nobody` may not be able to reach the checkout."""

    def launch(self):
        nobody = pwd.getpwnam("nobody")
        prefix = self.folder.parent
        shutil.copytree(BIN.parent / "share", prefix / "share")
        shutil.copytree(BIN, prefix / "bin", ignore=shutil.ignore_patterns("waybill-*"))
        prefix.chmod(0o755)
        os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
        command = [prefix / "bin" / "waybill", "up", "--dir", self.folder, "--ports", "auto"]
        account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        return Process(*command, *self.args, log=self.folder / "up.log", cwd=prefix, **account)


@pytest.mark.skipif(os.geteuid() != 0, reason="every other test already runs it without root")
def test_it_runs_without_root_and_under_a_public_name(gateway):
    with (
        TemporaryDirectory() as prefix,
        Unprivileged(Path(prefix, "data"), "--public-host", "localhost") as stack,
    ):
        van = gateway(stack=stack)
        assert "mqtts://localhost:" in van.config.read_text()
        van.post("ford", ford_payload("VAN"))
        assert len(stack.readings("VAN", 1)) == 1
        assert 0 not in map(owner, stack.pids().values())


@pytest.mark.slow
@pytest.mark.parametrize("folder_is_lost", [False, True])
def test_a_dump_restores_as_the_manual_says(private_stack, gateway, tmp_path, folder_is_lost):
    stack = private_stack()
    van = gateway(stack=stack)
    van.post("ford", ford_payload("VAN", 0))
    stack.readings("VAN", 1)
    run("pg_dump", "--format=custom", f"--file={tmp_path}/waybill.dump", stack.db_url)

    if folder_is_lost:
        van.stop()
        stack.stop()
        shutil.copytree(stack.folder / "secrets", tmp_path / "new" / "secrets")
        for name in ["layout.toml", "waybill.toml"]:
            shutil.copy(stack.folder / name, tmp_path / "new")
        stack = private_stack(folder=tmp_path / "new")
    else:
        van.post("ford", ford_payload("VAN", 1))
        stack.readings("VAN", 2)
        van.stop()

    run("bash", "-ec", example("restore"), env=stack.env, cwd=tmp_path)
    stack.stop()
    stack.start()

    van.start()
    van.post("ford", ford_payload("VAN", 2))
    expected = 2 if folder_is_lost else 3
    assert len(stack.readings("VAN", expected)) == expected
    assert bool(stack.audit()["gaps"]) == folder_is_lost

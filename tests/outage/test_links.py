"""Faults of the link between a gateway and the broker."""

import socket
import time

import pytest

from harness import wait_until
from harness.link import Link


def link_status(trial):
    return trial.gateway.status()["link"]


def test_a_dead_link(trial):
    trial.link.set("dead")
    wait_until(lambda: not link_status(trial)["connected"])
    trial.feed_for(0.5)
    trial.stop_feeding()
    assert trial.feeder.accepted - trial.stored()
    trial.link.set("good")
    trial.settles(since=time.monotonic())


@pytest.mark.slow
@pytest.mark.parametrize("profile", ["black-hole", "black-hole-up", "black-hole-down"])
def test_a_silent_link(trial, profile):
    trial.link.set(profile)
    wait_until(lambda: not link_status(trial)["connected"], "the agent to give the link up")
    assert trial.gateway.status()["backlog"]["records"] > 0
    trial.link.set("good")
    trial.recovers()


@pytest.mark.slow
def test_a_flapping_link(trial):
    trial.link.set("flapping")
    wait_until(lambda: link_status(trial)["connections"] >= 4, timeout=180)
    trial.flows()
    trial.recovers()


@pytest.mark.slow
def test_a_backlog_over_2g(trial):
    trial.link.set("dead")
    trial.feed_for(10)
    trial.link.set("2g")
    trial.flows()
    trial.recovers()


def test_the_simulated_link_is_as_slow_as_2g_and_can_swallow_one_way(tmp_path):
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        Link(server.getsockname()[1], "--profile", "2g", log=tmp_path / "log") as link,
        socket.create_connection(("127.0.0.1", link.port)) as near,
        server.accept()[0] as far,
    ):
        payload = bytes(range(250)) * 10
        sent = time.monotonic()
        near.sendall(payload)
        assert far.recv(len(payload), socket.MSG_WAITALL) == payload
        assert time.monotonic() - sent >= 0.4 + len(payload) * 8 / 40_000

        link.set("black-hole-up")
        near.sendall(b"lost")
        far.sendall(b"kept")
        assert near.recv(4, socket.MSG_WAITALL) == b"kept"
        link.set("dead")
        assert far.recv(4) == b""
        assert link.counts()["bytes_up"] == len(payload)
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection(("127.0.0.1", link.port))

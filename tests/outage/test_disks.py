"""Disks that fill, and cards that are damaged, cloned or dead."""

import shutil
import sqlite3
import time
from contextlib import closing

import pytest

from harness import Process, wait_until
from outage.disk import filled
from outage.trial import audited, buffer_in

pytestmark = pytest.mark.slow


def notice(trial):
    query = "SELECT coalesce(notice, '') FROM api.gateways WHERE gateway_id = %s"
    return trial.stack.value(query, [trial.gateway.name])


def stop_with_a_backlog(trial):
    """Returns the readings that only the card has. Each delay has arrived."""
    wait_until(lambda: trial.stack.sql("SELECT 1 FROM api.feeds WHERE source = %s", [trial.feed]))
    trial.link.set("dead")
    wait_until(lambda: not trial.gateway.status()["link"]["connected"])
    before = trial.feeder.accepted.copy()
    trial.feeder.wait_for_more(100)
    trial.stop_feeding()
    trial.gateway.stop()
    trial.link.set("good")
    return trial.feeder.accepted - before


def test_a_full_disk_at_the_edge(small_disk, start_trial):
    card = small_disk(16)
    trial = start_trial(extra=buffer_in(card))
    trial.link.set("dead")
    trial.feed_for(1)
    with filled(card):
        trial.is_refused()
        trial.gateway.kill()
        trial.gateway.start()
        trial.link.set("good")
        wait_until(lambda: trial.feeder.accepted.copy() <= trial.stored(), "a drain while full")
    trial.flows()
    trial.recovers()


@pytest.mark.timeout(600)
def test_a_full_disk_in_the_cloud(small_disk, private_stack, start_trial):
    disk = small_disk(500)
    stack = private_stack(folder=disk / "cloud", config='[archive]\ninterval = "1s"')
    trial = start_trial(on=stack)
    with filled(disk):
        wait_until(lambda: trial.gateway.status()["link"]["timeouts"], "Kafka to fail")
        trial.feed_for(10)
    trial.recovers()
    trial.is_archived()
    stack.waybill("audit")


def test_a_buffer_with_a_zeroed_header(trial):
    stop_with_a_backlog(trial)
    with (trial.gateway.folder / "buffer.db").open("r+b") as file:
        file.write(bytes(512))
    trial.gateway.start()
    trial.settles(since=time.monotonic())
    assert "damaged" in notice(trial)
    assert (trial.gateway.folder / "buffer.db.damaged").exists()


def test_a_buffer_with_a_flipped_byte(trial):
    stop_with_a_backlog(trial)
    with closing(sqlite3.connect(trial.gateway.folder / "buffer.db")) as buffer, buffer:
        newest = "SELECT position, count, body FROM parcels ORDER BY position DESC"
        position, count, body = buffer.execute(newest).fetchone()
        flipped = body[:-1] + bytes([body[-1] ^ 1])
        buffer.execute("UPDATE parcels SET body = ? WHERE position = ?", [flipped, position])
    trial.gateway.start()
    trial.settles(since=time.monotonic(), evicted=count)
    ranges = trial.stack.audit()["evicted_ranges"]
    ours = [(r["cause"], r["count"]) for r in ranges if r["gateway_id"] == trial.gateway.name]
    assert ours == [("damage", count)]


def test_a_cloned_card(trial, tmp_path):
    stop_with_a_backlog(trial)
    clone = shutil.copytree(trial.gateway.folder, tmp_path / "clone") / "edge.toml"
    clone.write_text(clone.read_text().partition("[[source]]")[0])
    began = time.monotonic()
    trial.gateway.start()
    with Process("waybill-edge", "run", "--config", clone, log=tmp_path / "clone.log"):
        wait_until(lambda: "same identity" in notice(trial), timeout=180)
        wait_until(lambda: trial.gateway.status()["link"]["connections"] >= 6, timeout=180)
    # The least that five waits can come to, if each span is twice the last.
    assert time.monotonic() - began > 15.5 / 4
    trial.settles(since=time.monotonic())


def test_a_card_that_dies_with_a_backlog(trial):
    backlog = stop_with_a_backlog(trial)
    for file in trial.gateway.folder.glob("buffer.db*"):
        file.unlink()
    trial.gateway.start()
    began = time.monotonic()

    def unknown_sources():
        runs = trial.stack.audit()["unknown_runs"]
        return {r["source"] for r in runs if r["gateway_id"] == trial.gateway.name}

    wait_until(lambda: unknown_sources() == {"ford", trial.feed})
    delivered = audited(trial.stack, trial.gateway.name)["delivered"] - 2 * len(trial.delays)
    wait_until(lambda: len(trial.stored()) == delivered)
    vanished = trial.feeder.accepted - trial.stored()
    assert backlog <= vanished
    assert max(second for _, second in trial.stored()) < min(second for _, second in vanished)
    trial.settles(since=began, vanished=vanished)

"""A gateway's life, from the .deb to a power cut, on Debian arm64 with the kernel's real CAN.

The tests share one board, since it is slow to boot.
"""

import json
import os
import time

import pytest

from harness import ROOT, Gateway, Stack, run, wait_until
from harness.board import RELAY, Board

pytestmark = [pytest.mark.deployed, pytest.mark.timeout(1800)]

CONFIG = "/etc/waybill-edge/edge.toml"
DBC = """
BO_ 180 SPEED: 2 ECU
 SG_ Speed : 7|16@0+ (0.01,0) [0|250] "km/h" GATEWAY
BO_ 979 TANK: 16 ECU
 SG_ Level : 120|8@1+ (0.5,0) [0|100] "%" GATEWAY
"""
MAPPING = '[signals]\nspeed_kph = "SPEED.Speed"\nfuel_pct = "TANK.Level"\n'
BUS = {"name": "bus", "format": "candump", "can": "vcan0", "dbc": "van.dbc", "mapping": "van.toml"}


class Van(Board):
    def add_bus(self, name):
        self.sh(f"ip link add {name} type vcan; ip link set {name} mtu 72 up")

    def status(self):
        return json.loads(self.sh(f"waybill-edge status --json --config {CONFIG}"))

    def service(self, key):
        return self.sh(f"systemctl show --value --property {key} waybill-edge")

    def filters(self):
        """The kernel's list: each ends with its count of matches and "raw"."""
        lines = self.sh("cat /proc/net/can/rcvlist_*").splitlines()
        return [line.split() for line in lines if "vcan0" in line and line.endswith("raw")]

    def wait_until_listening(self):
        wait_until(self.filters, timeout=300)

    def drive(self, speed):
        """Puts a speed on the bus. Returns our own clock's times before and after."""
        before = time.time()
        self.sh(f"cansend vcan0 0B4#{speed * 100:04X}")
        return before, time.time()

    def drive_and_commit(self, speed):
        held = self.status()["backlog"]["records"]
        times = self.drive(speed)
        wait_until(lambda: self.status()["backlog"]["records"] > held)
        return times


@pytest.fixture(scope="module")
def cloud(tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("stack"), "--public-host", "localhost") as stack:
        yield stack


@pytest.fixture(scope="module")
def board(cloud, tmp_path_factory):
    folder = tmp_path_factory.mktemp("board")
    for revision in ("1", "2"):
        package = [ROOT / "toolchains/package.sh", "waybill-edge", ROOT / "build/arm64", folder]
        run(*package, env={"REVISION": revision}, timeout=600)
    debs = sorted(folder.glob("*.deb"))
    image = ROOT / "build" / "gateway-image"
    run(ROOT / "toolchains/cross/make-gateway-image.sh", debs[0], image, timeout=1200)

    only_frames = '[sampling]\nsnapshot = "24h"'
    enrolled = Gateway(cloud, folder / "van", [BUS], name="van", extra=only_frames)
    (enrolled.folder / "van.dbc").write_text(DBC)
    (enrolled.folder / "van.toml").write_text(MAPPING)
    run("tar", "--create", "--file", folder / "van.tar", "--directory", folder, "van")
    van = Van(image, folder, cloud.ports["mosquitto"], [*debs, folder / "van.tar"])
    try:
        van.boot()
        van.sh(f"echo {RELAY} localhost >/etc/hosts; tar -xf van.tar")
        van.sh("dpkg --install waybill-edge_*+1_arm64.deb")
        van.sh("install -m 640 -g waybill-edge van/* /etc/waybill-edge/; sync")
        van.sh("systemctl start waybill-edge")
        van.add_bus("vcan0")
        yield van
    finally:
        van.cut_power()
        os.remove(folder / "disk")


@pytest.fixture
def van(board):
    board.link("up")
    board.wait_until_listening()
    wait_until(lambda: board.status()["clock"].get("time"), timeout=300)
    yield board
    print(board.sh("journalctl --no-pager --lines 40 --unit waybill-edge"))


def arrival(cloud, column, value, vehicle="van"):
    """The time of the first reading with that value, once there is one."""
    query = f"SELECT min(measured_at) FROM api.readings WHERE vehicle_id = %s AND {column} = %s"
    return wait_until(lambda: cloud.value(query, [vehicle, value]), timeout=300).timestamp()


def test_the_service_runs_confined_as_its_own_user(van):
    process = van.sh(f"cat /proc/{van.service('MainPID')}/status")
    assert f"Uid:\t{van.sh('id -u waybill-edge')}\t" in process
    assert "CapBnd:\t0000000000000000" in process
    assert "Seccomp:\t2" in process
    assert van.sh("stat -c '%U %a' /var/lib/waybill-edge/buffer.db") == "waybill-edge 600"
    assert van.sh("cat /proc/sys/net/core/rmem_max") == "4194304"


def test_classic_extended_and_fd_frames_become_readings(cloud, van):
    van.drive(31)
    van.sh("cansend vcan0 18FEEE00#82FFFFFFFFFFFFFF")
    van.sh(f"cansend vcan0 3D3##0{'00' * 15}6F")
    arrival(cloud, "speed_kph", 31)
    arrival(cloud, "coolant_c", 90)
    arrival(cloud, "fuel_pct", 55.5)


def test_the_kernel_keeps_other_frames_from_the_agent(cloud, van):
    def passed_on():
        return sum(int(entry[-2]) for entry in van.filters())

    before = passed_on()
    van.sh("cangen vcan0 -I 123 -n 200 -g 0; cansend vcan0 0B4#R")
    assert passed_on() == before
    van.drive(32)
    assert passed_on() == before + 1
    arrival(cloud, "speed_kph", 32)


def test_a_reload_starts_obd_requests_and_a_mistake_changes_nothing(cloud, van):
    pid, config = van.service("MainPID"), van.sh(f"cat {CONFIG}") + "\n"
    van.write(CONFIG, config + "[[source]\n")
    with pytest.raises(AssertionError):
        van.sh("systemctl reload waybill-edge")
    van.sh(f"kill -HUP {pid}")
    van.drive(33)
    arrival(cloud, "speed_kph", 33)

    van.add_bus("vcan1")
    obd = (
        'name = "obd"\nformat = "candump"\ncan = "vcan1"\nvehicle = "car"\nobd_pids = ["speed_kph"]'
    )
    van.write(CONFIG, f"{config}[[source]]\n{obd}\n")
    request = van.sh(
        "timeout 120 candump -L -n 2 vcan1,7DF:7FF & until grep -q 7df /proc/net/can/rcvlist_*;"
        " do :; done; systemctl reload waybill-edge; wait $!; cansend vcan1 7E8#03410D4D00000000"
    )
    assert "7DF#02010D" in request
    arrival(cloud, "speed_kph", 77, vehicle="car")
    assert van.service("MainPID") == pid
    van.write(CONFIG, config)
    van.sh("systemctl reload waybill-edge")


def test_the_watchdog_replaces_a_frozen_agent(cloud, van):
    assert van.service("NRestarts") == "0"
    van.sh(f"kill -STOP {van.service('MainPID')}")
    wait_until(lambda: van.service("NRestarts") == "1", timeout=300)
    assert "Watchdog timeout" in van.sh("journalctl --unit waybill-edge")
    van.wait_until_listening()
    van.drive(34)
    arrival(cloud, "speed_kph", 34)


def test_stopping_flushes_and_an_upgrade_keeps_the_buffer_and_the_configuration(cloud, van):
    van.link("down")
    van.sh("cansend vcan0 0B4#0DAC; systemctl stop waybill-edge")
    assert van.service("Result") == "success"
    van.sh("systemctl start waybill-edge; echo KEY=mine >>/etc/waybill-edge/environment")
    pid, files = van.service("MainPID"), van.sh("ls -l /etc/waybill-edge; cat /etc/waybill-edge/*")

    van.sh("dpkg --install waybill-edge_*+2_arm64.deb")
    assert van.sh("ls -l /etc/waybill-edge; cat /etc/waybill-edge/*") == files
    assert van.service("MainPID") not in (pid, "0")
    assert van.status()["backlog"]["records"] > 0
    van.link("up")
    arrival(cloud, "speed_kph", 35)


def test_readings_from_before_a_power_cut_and_from_1970_get_their_true_times(cloud, van):
    van.sh("sync")
    van.link("down")
    driven = {speed: van.drive_and_commit(speed) for speed in (41, 42, 43)}
    van.cut_power()

    van.boot(in_1970=True)
    van.add_bus("vcan0")
    van.wait_until_listening()
    driven |= {speed: van.drive_and_commit(speed) for speed in (44, 45, 46)}
    assert not van.status()["clock"].get("time")
    assert cloud.value("SELECT count(*) FROM api.readings WHERE speed_kph BETWEEN 41 AND 46") == 0
    van.link("up")

    for speed, (before, after) in driven.items():
        stored = arrival(cloud, "speed_kph", speed)
        print(f"{speed} km/h: sent in {before:.2f} to {after:.2f}, stored as {stored:.2f}")
        # A reading has the start of its second, and a receipt's time is off by its journey.
        assert before - 3 <= stored <= after + 2
    assert van.sh("date +%Y") == "1970"
    wait_until(lambda: (audit := cloud.audit())["accepted"] == audit["delivered"])
    assert cloud.sql("SELECT reason FROM api.dead_letters") == []

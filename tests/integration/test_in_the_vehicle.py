"""Bus sources through a real agent to Postgres: logs, a serial port, and the real gpsd."""

import os
import shutil
import tty
from datetime import UTC, datetime, timedelta
from functools import reduce
from itertools import pairwise
from operator import xor

import pytest

from harness import ROOT, Process, free_port, unique, wait_until

START = datetime(2026, 5, 1, 23, 30, tzinfo=UTC)
SECOND = timedelta(seconds=1)


def sentence(body):
    return f"${body}*{reduce(xor, body.encode()):02X}\r\n"


def fix(at, latitude=52.0, knots=10.0):
    position = f"{int(latitude)}{latitude % 1 * 60:07.4f},N,00506.0000,E"
    return sentence(f"GPGGA,{at:%H%M%S}.00,{position},1,08,1.0,3.5,M,47.0,M,,") + sentence(
        f"GPRMC,{at:%H%M%S}.00,A,{position},{knots},90.0,{at:%d%m%y},,,A"
    )


class Receiver:
    """A GNSS receiver on a pseudo-terminal, plugged in at `path`. A context manager."""

    def __init__(self, path):
        self.path = path
        self.master, self.slave = os.openpty()
        tty.setraw(self.slave)
        os.set_blocking(self.master, False)
        self.device = os.ttyname(self.slave)
        path.symlink_to(self.device)

    def say(self, text):
        try:
            os.write(self.master, text.encode())
        except BlockingIOError:
            pass  # Nothing is listening yet, as can happen to a real one.

    def say_until_stored(self, stack, vehicle, latitude, early=timedelta()):
        """Gives fixes of the present time, and returns the first that reaches Postgres."""

        def stored():
            self.say(fix(datetime.now(UTC) - early, latitude))
            rows = stack.readings(vehicle)
            return next((r for r in rows if r["latitude"] == latitude and r["altitude_m"]), None)

        return wait_until(stored, f"a fix at {latitude}")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.path.unlink()
        os.close(self.master)
        os.close(self.slave)


def problem_of(agent):
    return next(s.get("problem") for s in agent.status()["sources"] if s["name"] == "gnss")


def test_a_serial_receiver_is_read_and_picked_up_again_after_it_is_unplugged(
    stack, gateway, tmp_path
):
    van, port = unique("van"), tmp_path / "ttyGPS"
    agent = gateway([{"name": "gnss", "format": "nmea", "serial": port, "vehicle": van}])
    wait_until(lambda: "cannot open" in (problem_of(agent) or ""))
    with Receiver(port) as receiver:
        receiver.say("noise\r\n" * 200)
        row = receiver.say_until_stored(stack, van, 52.0)
    assert (row["source"], row["speed_kph"], row["altitude_m"]) == ("onboard", 18.52, 50.5)

    with Receiver(port) as receiver:
        row = receiver.say_until_stored(stack, van, 53.0, early=timedelta(weeks=1024))
    assert abs(row["measured_at"] - datetime.now(UTC)) < timedelta(minutes=5)
    rejects = "SELECT count(*) FROM api.dead_letters WHERE gateway_id = %s"
    assert 0 < wait_until(lambda: stack.value(rejects, [agent.name])) < 200


def test_the_real_gpsd_is_read_and_picked_up_again_after_a_restart(stack, gateway, tmp_path):
    vans, port = {"gpsd": unique("van"), "nmea": unique("van")}, free_port()
    address = f"127.0.0.1:{port}"
    gateway([{"name": f, "format": f, "gpsd": address, "vehicle": van} for f, van in vans.items()])
    gpsd = shutil.which("gpsd") or "/usr/sbin/gpsd"
    for latitude in (52.0, 53.0):
        with (
            Receiver(tmp_path / "ttyGPS") as receiver,
            Process(gpsd, "-N", "-n", "-b", "-S", port, receiver.device, log=tmp_path / "gpsd.log"),
        ):
            for van in vans.values():
                row = receiver.say_until_stored(stack, van, latitude)
                assert (row["source"], row["longitude"], row["altitude_m"]) == (
                    "onboard",
                    5.1,
                    50.5,
                )


def import_logs(gateway, sources):
    """Runs a new gateway over some files, and returns once all that it made is delivered."""
    gateway(sources, start=False).edge("run", "--once")


def write_logs(folder, van, seconds):
    """GNSS at 18.52 km/h, and wheels at 50 that fall silent from second 1,000 to 1,010."""
    (folder / "gnss.nmea").write_text("".join(fix(START + i * SECOND) for i in range(seconds)))
    (folder / "bus.log").write_text(
        "".join(
            f"({START.timestamp() + tenth / 10 + 0.03:.6f}) can0 18FEF100#FF0032FFFFFFFFFF\n"
            for tenth in range(seconds * 10)
            if not 10_000 <= tenth < 10_100
        )
    )
    return [
        {"name": "gnss", "format": "nmea", "file": folder / "gnss.nmea", "vehicle": van},
        {"name": "bus", "format": "candump", "file": folder / "bus.log", "vehicle": van},
    ]


def assert_is_their_track(rows, seconds):
    assert [row["measured_at"] for row in rows] == [START + i * SECOND for i in range(seconds)]
    assert {(row["source"], row["latitude"]) for row in rows} == {("onboard", 52)}
    assert {row["speed_kph"] for row in rows[:1000] + rows[1010:]} == {50}
    assert {row["speed_kph"] for row in rows[1002:1010]} == {18.52}


def test_a_can_log_and_an_nmea_log_make_one_track_and_a_second_import_changes_nothing(
    stack, gateway, tmp_path
):
    van, seconds = unique("van"), 3000  # Each file takes several pieces.
    sources = write_logs(tmp_path, van, seconds)
    import_logs(gateway, sources)
    rows = stack.readings(van, seconds)
    assert_is_their_track(rows, seconds)

    with (tmp_path / "gnss.nmea").open("a") as log:
        log.write(fix(START + seconds * SECOND))  # Its row shows that the import has ended.
    import_logs(gateway, sources)
    assert stack.readings(van, seconds + 1)[:-1] == rows


@pytest.mark.slow
def test_an_agent_that_is_killed_while_it_reads_two_logs_makes_the_same_track(
    stack, gateway, tmp_path
):
    van, seconds = unique("van"), 200_000
    agent = gateway(write_logs(tmp_path, van, seconds), start=False)

    def has_read_some():
        sources = agent.status()["sources"]
        return all(source["records"] > 3000 or source["caught_up"] for source in sources)

    for _ in range(5):
        with agent:
            wait_until(has_read_some)
    agent.edge("run", "--once")
    assert_is_their_track(stack.readings(van, seconds), seconds)


def test_a_real_drive_with_obd_and_gnss_is_one_fused_track_at_one_hertz(stack, gateway, samples):
    van, folder = unique("van"), samples / "can/obd2-gnss"
    files = {"dbc": folder / "canmod-gps.dbc", "mapping": ROOT / "tests/mappings/canmod-gps.toml"}
    source = {"name": "bus", "format": "candump", "file": folder / "drive.log", "vehicle": van}
    import_logs(gateway, [source | files])

    rows = stack.readings(van, 2390)
    assert {row["source"] for row in rows} == {"onboard"}
    assert {b["measured_at"] - a["measured_at"] for a, b in pairwise(rows)} == {SECOND}
    speeds = [row["speed_kph"] for row in rows if row["speed_kph"] is not None]
    assert len(speeds) >= 2389
    assert max(speeds) == 88
    assert all(speed == round(speed) for speed in speeds)  # OBD-II's, and not the module's.
    fused = [row for row in rows if row["latitude"] and row["engine_rpm"] is not None]
    assert len(fused) == 2161  # Every fix that the module calls valid.
    assert all(55.8 < row["latitude"] < 56.2 for row in fused)

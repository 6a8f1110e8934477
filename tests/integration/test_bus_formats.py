"""`normalize` on CAN and GNSS logs, against cantools and gpsd."""

import bisect
import csv
import json
import math
import random
import re
import statistics
from datetime import datetime

import cantools
import pytest

from harness import run


def normalize(*args):
    lines = run("waybill-edge", "normalize", "--vehicle", "van", *args).stdout.splitlines()
    return [record for record in map(json.loads, lines) if record["kind"] == "reading"]


def seconds(text):
    return datetime.fromisoformat(text).timestamp()


def decode_with_cantools(dbc, log, key_of=lambda *whole_id: whole_id):
    # cantools refuses a value table that lacks its semicolon, as one in the RAV4's file does.
    text = re.sub(r'(?m)^(VAL_ .*")$', r"\1;", dbc.read_text(errors="replace"))
    database = cantools.database.load_string(text, "dbc", strict=False)
    messages = {key_of(m.frame_id, m.is_extended_frame): m for m in database.messages}
    for line in log.read_text().splitlines():
        time, _, frame = line.split()
        frame_id, data = frame.replace("##0", "#").split("#")
        if message := messages.get(key_of(int(frame_id, 16), len(frame_id) == 8)):
            values = message.decode(bytes.fromhex(data), decode_choices=False, allow_excess=True)
            yield float(time[1:-1]), {f"{message.name}.{k}": v for k, v in values.items()}


def assert_decodes_like_cantools(dbc, log, **options):
    expected = list(decode_with_cantools(dbc, log, **options))
    readings = normalize("--format", "candump", "--dbc", dbc, log)
    assert len(readings) == len(expected) > 0
    for reading, (time, values) in zip(readings, expected, strict=True):
        assert abs(seconds(reading["measured_at"]) - time) <= 0.001001
        values = {name: value for name, value in values.items() if math.isfinite(value)}
        assert reading["extra"].keys() == values.keys()
        for name, value in values.items():
            assert math.isclose(reading["extra"][name], value, rel_tol=1e-13, abs_tol=1e-11), name


@pytest.mark.parametrize(
    ("dbc", "log"),
    [
        ("toyota-rav4/toyota_new_mc_pt_generated.dbc", "toyota-rav4/drive.log"),
        ("obd2-gnss/canmod-gps.dbc", "obd2-gnss/drive.log"),
    ],
)
def test_every_frame_of_a_real_log_decodes_like_cantools(samples, dbc, log):
    assert_decodes_like_cantools(samples / "can" / dbc, samples / "can" / log)


def test_a_real_j1939_log_decodes_by_pgn_with_a_dbc_and_without(samples):
    dbc, log = samples / "can/j1939/j1939-demo.dbc", samples / "can/j1939/engine-stationary.log"
    assert_decodes_like_cantools(dbc, log, key_of=lambda frame_id, _: frame_id >> 8 & 0x3FFFF)
    readings = normalize("--format", "candump", log)
    rpm = [reading["engine_rpm"] for reading in readings if "engine_rpm" in reading]
    assert (len(rpm), min(rpm), max(rpm)) == (12719, 646.5, 653.75)


DBC_OF_EVERY_KIND = """VERSION ""
BS_:
BU_: X
BO_ 1 Integers: 8 X
 SG_ Little : 3|13@1- (0.25,-3.5) [0|0] "" X
 SG_ Big : 21|22@0- (0.001,0) [0|0] "" X
 SG_ Odd : 40|17@1+ (0.333333333333,1E+2) [0|0] "" X
BO_ 2147483649 Floats: 16 X
 SG_ Single : 7|32@0- (2,1) [0|0] "" X
 SG_ Double : 64|64@1- (1,0) [0|0] "" X
BO_ 3 Wide: 64 X
 SG_ Across : 11|64@0- (1,0) [0|0] "" X
 SG_ Last : 445|64@1+ (1,0) [0|0] "" X
BO_ 4 Pages: 3 X
 SG_ Outer M : 0|1@1+ (1,0) [0|0] "" X
 SG_ Inner m1M : 1|2@1+ (1,0) [0|0] "" X
 SG_ A m0 : 8|8@1+ (1,0) [0|0] "" X
 SG_ B m0 : 8|8@1+ (1,0) [0|0] "" X
 SG_ C m1 : 8|16@1+ (1,0) [0|0] "" X
BA_DEF_ SG_ "SystemSignalLongSymbol" STRING ;
BA_ "SystemSignalLongSymbol" SG_ 4 C "ANameOfMoreThanThirtyTwoCharactersInAll";
VAL_ 4 Inner 0 "First" 1 "Second" ;
SIG_VALTYPE_ 2147483649 Single : 1;
SIG_VALTYPE_ 2147483649 Double : 2;
SG_MUL_VAL_ 4 Inner Outer 1-1;
SG_MUL_VAL_ 4 A Outer 0-0;
SG_MUL_VAL_ 4 B Inner 0-0, 3-3;
SG_MUL_VAL_ 4 C Inner 1-2;
"""


def test_random_frames_of_every_kind_of_signal_decode_like_cantools(tmp_path):
    dbc, log = tmp_path / "kinds.dbc", tmp_path / "kinds.log"
    dbc.write_text(DBC_OF_EVERY_KIND)
    chance = random.Random(1)
    frames = [("001#", 8), ("00000001##0", 16), ("003##0", 64), ("004#", 3)] * 200
    log.write_text(
        "".join(
            f"({1800000000 + i}.000000) can0 {start}{chance.randbytes(size).hex()}\n"
            for i, (start, size) in enumerate(frames)
        )
    )
    assert_decodes_like_cantools(dbc, log)


def test_the_rav4s_speed_agrees_with_its_gnss_reference(samples, tmp_path):
    folder, mapping = samples / "can/toyota-rav4", tmp_path / "rav4.toml"
    mapping.write_text('[signals]\nspeed_kph = "SPEED.SPEED"\n')
    files = ["--dbc", folder / "toyota_new_mc_pt_generated.dbc", "--mapping", mapping]
    readings = normalize("--format", "candump", *files, folder / "drive.log")
    times = [seconds(reading["measured_at"]) for reading in readings]
    errors = [
        readings[bisect.bisect(times, float(fix["time_s"])) - 1]["speed_kph"]
        - float(fix["speed_mps"]) * 3.6
        for fix in csv.DictReader((folder / "gnss-reference.csv").read_text().splitlines())
    ]
    assert statistics.mean(map(abs, errors)) < 1
    assert max(map(abs, errors)) < 4


@pytest.mark.parametrize("name", ["bt451", "nl2008u", "mtk-3301", "quectel-eg25-g", "haicom-305N"])
def test_a_real_receivers_log_agrees_with_gpsd(samples, name):
    log = samples / f"nmea/gpsd/{name}.log"
    lines = log.with_suffix(".log.chk").read_text().splitlines()
    reports = [json.loads(line) for line in lines if line.startswith('{"class":"TPV"')]
    expected = {r["time"]: r for r in reports if {"time", "lat"} <= r.keys()}
    readings = normalize("--format", "nmea", log)
    ours = {reading["measured_at"]: reading for reading in readings}

    assert len(ours) == len(readings)
    assert expected.keys() <= ours.keys()
    assert len(ours) <= len(expected) + 3  # gpsd does not time the fixes where a log is cut.
    for time, report in expected.items():
        assert ours[time]["latitude"] == pytest.approx(report["lat"], abs=1e-7)
        assert ours[time]["longitude"] == pytest.approx(report["lon"], abs=1e-7)
        if "speed" in report:
            assert ours[time]["speed_kph"] == pytest.approx(report["speed"] * 3.6, abs=0.01)
        if "altHAE" in report:
            assert ours[time]["altitude_m"] == pytest.approx(report["altHAE"], abs=0.051)


@pytest.mark.parametrize("name", ["tn200", "holux-gm-210"])
def test_a_log_with_no_fix_gives_no_position(samples, name):
    assert normalize("--format", "nmea", samples / f"nmea/gpsd/{name}.log") == []


def test_a_long_drive_gives_one_reading_per_fix_across_midnight(samples):
    readings = normalize("--format", "nmea", samples / "nmea/garmin-drive-2005.nmea")
    assert len(readings) == 4469
    assert readings[0]["measured_at"] == "2005-09-25T23:52:34.000Z"
    assert readings[-1]["measured_at"] == "2005-09-26T02:56:32.000Z"

"""CAN: a candump log to decoded signals beside cantools, and the cost of four full buses."""

import json
import re
import subprocess
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

from bench.report import BUILD, cpu_seconds, median_of

MAPPING = """
[signals]
speed_kph = "SPEED.SPEED"
engine_rpm = "ENGINE_RPM.RPM"
[extra]
steering_deg = "STEER_ANGLE_SENSOR.STEER_ANGLE"
gear = "GEAR_PACKET.GEAR"
"""


def ours(*args):
    done = subprocess.run([BUILD / "tests/bench-can", *args], check=True, capture_output=True)
    return [float(word) for word in done.stdout.split()]


def decode_with_cantools(messages, lines):
    """At its fastest: messages from a dict, no value tables, and no general log parser."""
    for line in lines:
        stamp, _, frame = line.split()
        frame_id, _, data = frame.partition("#")
        if message := messages.get(int(frame_id, 16)):
            values = message.decode_simple(bytes.fromhex(data), decode_choices=False)
            yield float(stamp[1:-1]), message.name, values


def as_json(decoded):
    for stamp, name, values in decoded:
        at = datetime.fromtimestamp(stamp, UTC).isoformat(timespec="milliseconds")
        extra = {f"{name}.{key}": value for key, value in values.items()}
        yield json.dumps({"kind": "reading", "vehicle_id": "v", "measured_at": at, "extra": extra})


def per_cpu_second(count, work):
    began = time.process_time()
    for _ in work:
        pass
    return count / (time.process_time() - began)


def run(report):
    import cantools

    folder = report.sample("can/toyota-rav4")
    if not folder:
        return
    log, dbc = folder / "drive.log", folder / "toyota_new_mc_pt_generated.dbc"
    lines = log.read_text().splitlines()
    text = re.sub(r'(?m)^(VAL_ .*")$', r"\1;", dbc.read_text())  # cantools needs each semicolon.
    database = cantools.database.load_string(text, "dbc", strict=False)
    messages = {message.frame_id: message for message in database.messages}

    def theirs():
        return decode_with_cantools(messages, lines)

    assert ours("decode", log, dbc)[1] == sum(len(values) for *_, values in theirs())
    rate = median_of(lambda: ours("decode", log, dbc)[0])
    peer = median_of(lambda: per_cpu_second(len(lines), theirs()))
    report.row("candump to decoded signals", rate, "frames/CPU-s", peer=("cantools", peer))
    report.row("  as a multiple of cantools", rate / peer, "x", at_least=30)

    with tempfile.TemporaryDirectory() as scratch:
        long_log, mapping = Path(scratch, "long.log"), Path(scratch, "mapping.toml")
        long_log.write_bytes(log.read_bytes() * 10)
        mapping.write_text(MAPPING)
        normalize = [BUILD / "bin/waybill-edge", "normalize", "--format", "candump", "--dbc", dbc]
        rate = (
            10
            * len(lines)
            / median_of(lambda: cpu_seconds([*normalize, long_log], stderr=subprocess.DEVNULL))
        )
        peer = median_of(lambda: per_cpu_second(len(lines), as_json(theirs())))
        report.row("normalize, to JSON Lines", rate, "frames/CPU-s", peer=("cantools", peer))

        for what, more in [("four mapped signals", [mapping]), ("every signal of the DBC", [])]:
            share = median_of(lambda more=more: ours("buses", log, dbc, *more)[0])
            report.row(f"four full 500 kbit/s buses, {what}", share, "% of a core", at_most=2)
        share = median_of(lambda: ours("buses", log)[0])
        report.row("  the limit: receiving the frames, with none to decode", share, "% of a core")

"""Waybill's FlatBuffers, read and written by flatc and not by the code under test."""

import json
import zlib
from pathlib import Path
from tempfile import TemporaryDirectory

from harness.programs import ROOT, run


def _schema(name):
    return ROOT / "shared" / "wire" / f"{name}.fbs"


def decode(schema, buffers):
    """Each buffer as a dict. `schema` is a file's name in shared/wire, such as `telemetry`."""
    with TemporaryDirectory() as folder:
        files = [Path(folder, f"{number}.bin") for number in range(len(buffers))]
        for file, buffer in zip(files, buffers, strict=True):
            file.write_bytes(buffer)
        if files:
            run("flatc", "--json", "--strict-json", "-o", folder, _schema(schema), "--", *files)
        return [json.loads(file.with_suffix(".json").read_text()) for file in files]


def encode(schema, value):
    with TemporaryDirectory() as folder:
        source = Path(folder, "value.json")
        source.write_text(json.dumps(value))
        run("flatc", "--binary", "-o", folder, _schema(schema), source)
        return source.with_suffix(".bin").read_bytes()


def uplink_topic(gateway, lane="up"):
    return f"waybill/v1/{lane}/{zlib.crc32(gateway.encode()) % 64}/{gateway}"


def receipt_topic(gateway):
    return f"waybill/v1/down/{gateway}"

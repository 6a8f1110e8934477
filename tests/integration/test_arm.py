"""The agent as built for ARM, under qemu-user, against the real stack."""

import json
import os

import pytest

from harness import ROOT, ford_payload, free_port, run, unique, wait_until

pytestmark = pytest.mark.deployed

PRESETS = os.environ.get("WAYBILL_ARM_PRESETS", "arm64 armhf").split()
EMULATORS = {"arm64": "qemu-aarch64-static", "armhf": "qemu-arm-static"}


def agent(preset):
    if preset == "native":
        return ["waybill-edge"]
    architecture = preset.removesuffix("-quick")
    sysroot = ROOT / "build" / "sysroots" / architecture
    return [EMULATORS[architecture], "-L", sysroot, ROOT / "build" / preset / "bin/waybill-edge"]


def post(van, vehicle, seconds):
    body = [
        ford_payload(vehicle, second, latitude=-33.9 + second / 1e4, longitude=-179.9999999)
        for second in seconds
    ]
    assert van.post("ford", body).status == 202


def assert_arrived(stack, van, vehicle, count):
    rows = stack.readings(vehicle, count)
    assert [row["measured_at"].isoformat() for row in rows] == [
        ford_payload(vehicle, second)["timestamp"] for second in range(count)
    ]
    for second, row in enumerate(rows):
        assert float(row["latitude"]) == pytest.approx(-33.9 + second / 1e4, abs=1e-8)
        assert (float(row["longitude"]), float(row["speed_kph"])) == (-179.9999999, 48.28)
    ledger = "SELECT accepted, delivered FROM api.gateways WHERE gateway_id = %s"
    wait_until(lambda: stack.sql(ledger, [van.name]) == [{"accepted": count, "delivered": count}])


@pytest.mark.parametrize("preset", PRESETS)
def test_an_outage_loses_nothing(stack, gateway, preset):
    van, vehicle = gateway(start=False), unique(preset)
    van.program = agent(preset)
    van.start()
    post(van, vehicle, range(10))
    stack.readings(vehicle, 10)
    with stack.down("mosquitto"):
        for first in range(10, 210, 20):
            post(van, vehicle, range(first, first + 20))
        assert van.status()["backlog"]["records"] >= 200
    assert_arrived(stack, van, vehicle, 210)
    assert van.stop() == 0


@pytest.mark.parametrize("last", ["native", *PRESETS])
def test_a_buffer_that_the_other_architectures_wrote_drains(stack, gateway, last):
    van, vehicle = gateway(start=False), unique(last)
    config = van.config.read_text()
    van.config.write_text(config.replace(f":{stack.ports['mosquitto']}", f":{free_port()}"))
    for turn, writer in enumerate(other for other in ["native", *PRESETS] if other != last):
        van.program = agent(writer)
        van.start()
        post(van, vehicle, range(turn * 50, turn * 50 + 50))
        van.kill()
    assert stack.readings(vehicle) == []

    van.config.write_text(config)
    van.program = agent(last)
    van.start()
    assert_arrived(stack, van, vehicle, 50 * len(PRESETS))


@pytest.mark.parametrize("preset", PRESETS)
def test_times_after_2038_and_other_than_ascii_read_as_they_do_here(tmp_path, preset):
    payloads = tmp_path / "ford.jsonl"
    payload = ford_payload("Überland-车", engineTempF=-40) | {"timestamp": "2107-03-01T10:00:00Z"}
    payloads.write_text(json.dumps(payload, ensure_ascii=False))
    there, here = (
        run(*agent(name), "normalize", "--format", "ford", payloads).stdout
        for name in (preset, "native")
    )
    assert there == here
    assert json.loads(there)["measured_at"] == "2107-03-01T10:00:00.000Z"

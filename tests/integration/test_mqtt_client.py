"""Runs the C++ test of the MQTT client, which needs a broker."""

from harness import BIN, run
from harness.mosquitto import local_broker


def test_clients_in_one_process_leave_each_other_whole(tmp_path):
    with local_broker(tmp_path) as port:
        env = {"WAYBILL_BROKER": f"mqtt://127.0.0.1:{port}"}
        done = run(BIN.parent / "tests" / "test-shared", "[mqtt]", env=env, timeout=300)
    assert "All tests passed" in done.stdout

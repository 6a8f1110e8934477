"""The agent as its operator meets it: the three basic transports, reloads, status and metrics."""

import json
import os
import shutil
import signal
import socket

import pytest

from harness import (
    Process,
    ford_payload,
    free_port,
    http,
    run,
    unique,
    wait_until,
)
from harness.gateway import FORD
from harness.mosquitto import local_broker


def lines(vehicle, seconds):
    return "".join(json.dumps(ford_payload(vehicle, at)) + "\n" for at in seconds)


def taken(agent):
    return wait_until(agent.status)["sources"][0]["records"]


def cut_off(agent):
    """Points the gateway at a port where no broker is."""
    lines = agent.config.read_text().splitlines()
    nowhere = f'url = "mqtts://127.0.0.1:{free_port()}"'
    agent.config.write_text("\n".join(nowhere if n.startswith("url") else n for n in lines))
    return agent


def test_a_post_is_answered_with_what_became_of_it(stack, gateway):
    vehicle = unique("van")
    agent = gateway()
    partly_usable = ford_payload(vehicle, 1, fuelLevelPct="plenty")
    body = lines(vehicle, [0]) + "{broken\n" + json.dumps(partly_usable)
    answer = agent.post("ford", body)
    assert answer.status == 202
    assert answer.json().items() >= {"records": 2, "rejects": 1, "values_left_out": 1}.items()

    nameless = ford_payload(vehicle, 2)
    del nameless["vehicleId"]
    assert http("POST", f"{agent.url()}/{vehicle}", nameless).json()["records"] == 1
    assert len(stack.readings(vehicle, 3)) == 3
    assert agent.post("ford", b"").status == 400
    assert http("GET", agent.url()).status == 405
    assert http("POST", agent.url() + "x", body).status == 404


def test_a_post_of_too_many_extra_signals_is_refused_whole(gateway):
    names = [f"c{n}" for n in range(1000)]
    agent = gateway(
        [{"name": "wide", "format": "csv", "mapping": "wide.toml", "listen": True}],
        start=False,
    )
    extra = "".join(f'{name} = "{name}"\n' for name in names)
    (agent.folder / "wide.toml").write_text(f'vehicle = "id"\ntime = "at"\n[extra]\n{extra}')
    cut_off(agent).start()
    header = f"id,at,{','.join(names)}\n"
    row = f"van,2026-03-01T10:00:00Z{',1' * len(names)}\n"

    answer = agent.post("wide", header + row * 5001)
    assert answer.status == 413 and "5,000,000 extra signals" in answer.json()["error"]
    assert agent.post("wide", header + row * 2).json()["records"] == 2
    assert agent.status()["backlog"]["records"] == 2


def test_a_posted_can_log_is_held_to_the_same_limit(gateway):
    source = {"name": "bus", "format": "candump", "dbc": "flags.dbc", "vehicle": "van"}
    agent = gateway([source | {"listen": True}], start=False)
    flags = "".join(f' SG_ f{n} : {n}|1@1+ (1,0) [0|1] "" X\n' for n in range(64))
    (agent.folder / "flags.dbc").write_text(f"BO_ 256 Flags: 8 X\n{flags}")
    cut_off(agent).start()
    frames = [f"({1_772_000_000 + n}.0) can0 100#{'FF' * 8}\n" for n in range(80_000)]

    answer = agent.post("bus", "".join(frames))
    assert answer.status == 413 and "5,000,000 extra signals" in answer.json()["error"]
    assert agent.post("bus", "".join(frames[:2])).json()["records"] == 2


def test_sources_share_an_address_and_each_has_its_own_token(gateway):
    address = f"127.0.0.1:{free_port()}"
    sources = [
        {"name": "open", "format": "ford", "listen": address},
        {"name": "locked", "format": "ford", "listen": address, "token_env": "TOKEN"},
    ]
    agent = gateway(sources, start=False).start(env={"TOKEN": "open sesame"})
    wait_until(agent.status)

    def post(source, token):
        url, headers = f"http://{address}/sources/{source}", {"Authorization": f"Bearer {token}"}
        return http("POST", url, ford_payload(unique("van")), headers).status

    assert [post("open", "x"), post("locked", "x"), post("locked", "open sesame")] == [
        202,
        401,
        202,
    ]
    assert "sesame" not in agent.log()


def test_at_the_quota_a_sender_gets_503_and_loses_nothing(stack, gateway):
    vehicle = unique("van")
    agent = gateway(extra='[buffer]\nquota = "64KB"', start=False)
    online = agent.config.read_text()
    cut_off(agent).start()
    for stored in range(200):
        answer = agent.post("ford", ford_payload(vehicle, stored, note=os.urandom(2000).hex()))
        if answer.status != 202:
            break
    assert answer.status == 503 and "quota" in answer.text
    assert agent.status()["backlog"]["records"] == stored

    agent.config.write_text(online)
    agent.process.signal(signal.SIGHUP)
    assert len(stack.readings(vehicle, stored)) == stored
    wait_until(lambda: agent.post("ford", ford_payload(vehicle, stored)).status == 202)


def test_a_file_is_read_once_and_anew_when_it_is_replaced(stack, gateway):
    vehicle = unique("van")
    agent = gateway([{"name": "log", "format": "ford", "file": "log.jsonl"}], start=False)

    def accepted_after_a_run():
        agent.edge("run", "--once")
        query = "SELECT coalesce(sum(accepted), 0) FROM api.ledger WHERE gateway_id = %s"
        stack.wait_until_loaded()
        return stack.value(query, [agent.name])

    assert "log.jsonl" in agent.edge("run", "--once", status=1).stderr
    (agent.folder / "log.jsonl").write_text(lines(vehicle, range(3000)))
    assert accepted_after_a_run() == 3000
    assert accepted_after_a_run() == 3000
    (agent.folder / "log.jsonl").write_text(lines(vehicle, range(-5, 0)))
    assert accepted_after_a_run() == 3005
    assert len(stack.readings(vehicle, 3005)) == 3005


def test_a_file_is_followed_through_rotation_truncation_and_a_restart(stack, gateway):
    vehicle = unique("van")
    source = {"name": "log", "format": "ford", "file": "log.jsonl", "follow": True}
    agent = gateway([source], extra='[uplink]\ninterval = "0s"')
    log = agent.folder / "log.jsonl"

    def append(text):
        with log.open("a") as file:
            file.write(text)

    def rotate(old_tail, new_head):
        append(lines(vehicle, old_tail))
        log.rename(agent.folder / "log.jsonl.1")
        append(lines(vehicle, new_head))

    first = lines(vehicle, range(2))
    append(first[:-20])
    stack.readings(vehicle, 1)
    append(first[-20:])
    rotate([2], [3, 4])
    stack.readings(vehicle, 5)
    log.write_text(lines(vehicle, [5]))
    stack.readings(vehicle, 6)
    assert taken(agent) == 6

    agent.kill()
    rotate([6], [7])
    agent.start()
    assert len(stack.readings(vehicle, 8)) == 8
    assert taken(agent) == 2


def test_a_local_broker_keeps_messages_for_the_agent_through_a_restart(stack, gateway, tmp_path):
    vehicle = unique("van")
    source = {"name": "depot", "format": "ford", "topic": "vans/+/data", "vehicle_level": 2}

    def publish(at):
        payload = ford_payload(vehicle, at)
        del payload["vehicleId"]
        where = ["-h", "127.0.0.1", "-p", port, "-t", f"vans/{vehicle}/data"]
        run("mosquitto_pub", *where, "-q", "1", "-m", json.dumps(payload))

    with local_broker(tmp_path) as port:
        agent = gateway([source | {"mqtt": f"mqtt://127.0.0.1:{port}"}])
        wait_until(lambda: "subscribed" in agent.log())
        publish(0)
        stack.readings(vehicle, 1)
        assert agent.stop() == 0
        publish(1)
        agent.start()
        assert len(stack.readings(vehicle, 2)) == 2


def test_a_reload_takes_a_good_configuration_and_survives_a_bad_one(gateway):
    agent = gateway()
    good = agent.config.read_text()
    payload = ford_payload(unique("van"))

    def reload(times_refused):
        agent.process.signal(signal.SIGHUP)
        wait_until(lambda: agent.log().count("keeping the old") == times_refused)

    agent.append('[[source]]\nname = "second"\nformat = "frod"\nlisten = "1"')
    reload(1)
    assert agent.post("ford", payload).status == 202

    with socket.create_server(("127.0.0.1", 0)) as busy:
        agent.config.write_text(good)
        agent.add_source(FORD | {"name": "second", "listen": str(busy.getsockname()[1])})
        reload(2)
    assert agent.post("ford", payload).status == 202

    agent.config.write_text(good)
    agent.add_source(FORD | {"name": "second"})
    reload(2)
    wait_until(lambda: agent.post("second", payload).status == 202)
    assert agent.post("ford", payload).status == 202


def test_systemd_hears_of_the_start_and_a_stop_ships_what_waits(stack, gateway):
    vehicle, name = unique("van"), unique("notify")
    agent = gateway(extra='[uplink]\ninterval = "1h"', start=False)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("\0" + name)
        systemd.settimeout(60)
        agent.start(env={"NOTIFY_SOCKET": "@" + name})
        assert [systemd.recv(100), systemd.recv(100)] == [b"READY=1", b"WATCHDOG=1"]
    wait_until(lambda: agent.status()["link"]["receipts"])
    assert agent.post("ford", ford_payload(vehicle)).status == 202
    assert agent.status()["backlog"]["records"] == 1
    assert agent.stop() == 0
    stack.readings(vehicle, 1)


def test_status_and_metrics_show_the_backlog_and_a_second_agent_is_refused(gateway):
    port = free_port()
    extra = f'[metrics]\nlisten = "{port}"\n[buffer]\npath = "{"deep/" * 30}buffer.db"'
    agent = cut_off(gateway(extra=extra, start=False))
    assert "no agent is running" in agent.edge("status", status=1).stderr
    agent.start().post("ford", lines(unique("van"), range(3)))

    assert "another agent" in agent.edge("run", status=1).stderr
    text = agent.edge("status").stdout
    assert "not connected" in text and "3 records" in text
    metrics = http("GET", f"http://127.0.0.1:{port}/metrics").text.splitlines()
    assert "waybill_edge_backlog_records 3" in metrics
    assert 'waybill_edge_records_total{source="ford"} 3' in metrics
    agent.kill()
    agent.edge("status", status=1)


@pytest.mark.slow
def test_two_gateways_with_one_identity_are_reported_and_lose_nothing(stack, gateway, tmp_path):
    vehicle = unique("van")
    agent = gateway(start=False)
    clone = shutil.copytree(agent.folder, tmp_path / "clone") / "edge.toml"
    clone.write_text(clone.read_text().partition("[[source]]")[0])
    agent.start()
    with Process("waybill-edge", "run", "--config", clone, log=tmp_path / "clone.log") as twin:
        assert agent.post("ford", lines(vehicle, range(5))).status == 202
        wait_until(lambda: "same identity" in agent.log() + twin.log())
        assert len(stack.readings(vehicle, 5)) == 5


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ('format = "ford"', "needs one of listen"),
        ('format = "frod"\nfile = "a"', 'did you mean "ford"'),
        ('format = "ford"\nfile = "a"\nfolow = true', 'did you mean "follow"'),
        ('format = "ford"\nfile = "a"\nlisten = "1"', "one transport"),
        ('format = "ford"\nlisten = "0.0.0.0:8081"', "needs token_file"),
        ('format = "ford"\nmqtt = "127.0.0.1"\ntopic = "a"', "must start with mqtts://"),
        ('format = "ford"\nmqtt = "mqtt://127.0.0.1"', "needs a topic"),
    ],
)
def test_check_names_the_line_and_the_remedy(tmp_path, source, message):
    config = tmp_path / "edge.toml"
    head = 'gateway = "g"\n[broker]\nurl = "mqtts://127.0.0.1"\n'
    config.write_text(f'{head}[[source]]\nname = "s"\n{source}\n')
    error = run("waybill-edge", "check", "--config", config, status=2).stderr
    assert "edge.toml:" in error and message in error


@pytest.mark.parametrize(("level", "is_known"), [("WARN", True), ("", True), ("verbose", False)])
def test_a_log_level_that_is_not_known_is_named(tmp_path, level, is_known):
    config = tmp_path / "edge.toml"
    source = '[[source]]\nname = "a"\nformat = "ford"\nfile = "absent"'
    config.write_text(f'gateway = "g"\n[broker]\nurl = "mqtt://127.0.0.1:1"\n{source}')
    said = run("waybill-edge", "check", "--config", config, env={"WAYBILL_LOG": level}).stderr
    assert "there is no file" in said
    assert (f'WAYBILL_LOG is "{level}"' not in said) == is_known

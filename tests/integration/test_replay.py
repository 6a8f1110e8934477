"""Dead letters, corrections and exports, on the shared stack."""

import json
from datetime import UTC, datetime

import pytest

from harness import ROOT, ford_payload, unique, wait_until
from harness.drives import events_of
from harness.producer import produce
from harness.wire import encode

FORD_MAPPING = (ROOT / "shared/formats/mappings/ford.toml").read_text()
AT_ONCE = "[uplink]\ninterval = 0"


def post(van, *payloads):
    for payload in payloads:
        assert van.post("ford", payload).status == 202


def letters(stack, van, count):
    query = "SELECT * FROM api.dead_letters WHERE gateway_id = %s ORDER BY id"
    wait_until(lambda: len(stack.sql(query, [van.name])) == count, f"{count} dead letters")
    return stack.sql(query, [van.name])


def lines(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def mapping(folder, old, new):
    assert old in FORD_MAPPING
    file = folder / f"{unique()}.toml"
    file.write_text(FORD_MAPPING.replace(old, new))
    return file


def renamed(vehicle, second):
    payload = ford_payload(vehicle, second)
    payload["vin"] = payload.pop("vehicleId")
    return payload


def test_a_renamed_field_is_mended_from_the_dead_letters(stack, gateway, tmp_path):
    van, vehicle = gateway(extra=AT_ONCE), unique("V")
    post(van, ford_payload(vehicle, 0), [renamed(vehicle, 1), renamed(vehicle, 2)], b"\xffnot JSON")
    waiting = letters(stack, van, 3)
    before = stack.readings(vehicle, 1)

    def dlq(verb, *args):
        return stack.waybill("dlq", verb, "--gateway", van.name, *args)

    assert [one["id"] for one in lines(dlq("list", "--json"))] == [one["id"] for one in waiting]
    assert len(lines(dlq("list", "--json", "--reason", "VEHICLEID"))) == 2
    assert len(dlq("list", "--limit", 1).stdout.splitlines()) == 2
    shown = lines(stack.waybill("dlq", "show", waiting[0]["id"], waiting[2]["id"]))
    assert json.loads(shown[0]["payload"]) == renamed(vehicle, 1)
    assert bytes.fromhex(shown[1]["payload_hex"]) == b"\xffnot JSON"

    assert "replayed: 0 (records: 0), still failing: 3" in dlq("replay").stdout
    corrected = mapping(tmp_path, '"vehicleId"', '"vin"')
    assert "would pass: 2" in dlq("replay", "--mapping", corrected, "--dry-run").stdout
    assert (stack.readings(vehicle), letters(stack, van, 3)) == (before, waiting)

    assert "replayed: 2" in dlq("replay", "--mapping", corrected).stdout
    mended = stack.readings(vehicle)
    assert [row["speed_kph"] for row in mended] == [48.28] * 3
    assert mended[1]["received_at"] == waiting[0]["received_at"]
    marked = letters(stack, van, 3)
    assert [bool(one["replayed_at"]) for one in marked] == [True, True, False]
    assert len(lines(dlq("list", "--json"))) == 1

    dlq("replay", "--mapping", corrected, "--all")
    stack.waybill("replay", "--gateway", van.name)
    assert (stack.readings(vehicle), letters(stack, van, 3)) == (mended, marked)


def test_a_wrong_unit_is_mended_with_replace_and_the_events_follow(stack, gateway, tmp_path):
    van, vehicle = gateway(extra=AT_ONCE), unique("V")
    # The maker sends km/h. Read as mph, a gentle stop is a hard brake.
    post(van, [ford_payload(vehicle, n, speedMph=v) for n, v in enumerate([60, 60, 49, 38, 38])])
    post(van, ford_payload(vehicle, 5, speedMph=38, timestamp=None))
    wrong = stack.readings(vehicle, 5)
    assert [event["type"] for event in events_of(stack, vehicle)] == ["hard_brake"]

    corrected = mapping(tmp_path, '"mph"', '"km/h"')
    stack.waybill("replay", "--gateway", van.name, "--mapping", corrected)
    assert stack.readings(vehicle) == wrong

    for _ in range(2):
        stack.waybill("replay", "--gateway", van.name, "--mapping", corrected, "--replace")
        assert [row["speed_kph"] for row in stack.readings(vehicle)] == [60, 60, 49, 38, 38]
        assert events_of(stack, vehicle) == []

    stack.waybill("replay", "--gateway", van.name, "--replace")
    assert stack.readings(vehicle) == wrong


def test_a_replay_admits_only_what_was_admitted_on_arrival(stack, gateway):
    vehicle, stranger = unique("V"), unique("V")
    van = gateway(vehicles=vehicle, extra=AT_ONCE)
    post(van, [ford_payload(vehicle), ford_payload(stranger)])
    (letter,) = letters(stack, van, 1)
    action = f"/api/v1/dead_letters/{letter['id']}/replay"
    refusal = stack.http("POST", action)
    assert (refusal.status, "not enrolled" in refusal.text) == (422, True)

    stack.waybill("gateway", "set", van.name, "--vehicles", "*")
    stack.waybill("replay", "--gateway", van.name)
    assert stack.readings(stranger) == []
    export = ["archive", "export", "--records", "--gateway", van.name]
    assert [line["vehicle_id"] for line in lines(stack.waybill(*export))] == [vehicle]

    assert stack.http("POST", action).status == 200
    assert len(stack.readings(stranger)) == 1
    first, correction = lines(stack.waybill(*export))
    assert first.keys() >= {"source", "run", "number", "accepted_at", "received_at", "object"}
    assert (correction["vehicle_id"], correction["pass"]) == (stranger, "replay")
    for unknown in ("0", "x", "9" * 30):
        assert stack.http("POST", f"/api/v1/dead_letters/{unknown}/replay").status == 404


def test_export_gives_each_payload_once_byte_for_byte(stack, gateway, tmp_path):
    van, vehicle = gateway(extra=AT_ONCE), unique("V")
    good = json.dumps(ford_payload(vehicle), indent=3).encode() + b"\r\n"
    payloads = [good, b"\x00\xff\xfe not JSON", good, json.dumps(ford_payload(vehicle, 1)).encode()]
    post(van, *payloads)
    stack.readings(vehicle, 2)
    resent = [message.value() for message in stack.read_topic("waybill.raw", van.name)]
    produce(stack, "waybill.raw", van.name, resent)

    stack.waybill("archive", "export", "--gateway", van.name, "--out", tmp_path / "out")
    files = sorted((tmp_path / "out" / van.name / "ford").iterdir())
    assert [file.read_bytes() for file in files] == payloads
    printed = stack.waybill("archive", "export", "--gateway", van.name, errors="surrogateescape")
    assert printed.stdout.encode(errors="surrogateescape") == b"".join(payloads).replace(b"\r", b"")
    later = ["--from", datetime.now(UTC).isoformat()]
    assert stack.waybill("archive", "export", "--gateway", van.name, *later).stdout == ""


def test_an_export_can_leave_out_the_objects_seen_before(stack, gateway, tmp_path):
    van, vehicle = gateway(extra=AT_ONCE), unique("V")
    seen, names = tmp_path / "seen", []
    for second in range(2):
        post(van, ford_payload(vehicle, second))
        stack.readings(vehicle, second + 1)
        seen.write_text("".join(names))
        names.append(stack.waybill("archive", "list", "--except", seen).stdout)
    export = ["archive", "export", "--records", "--gateway", van.name, "--objects", "-"]
    assert [line["number"] for line in lines(stack.waybill(*export, input=names[1]))] == [2]
    assert stack.waybill(*export, input="").stdout == ""


def test_a_future_version_is_archived_and_dead_lettered_and_blocks_nothing(stack, gateway):
    van, vehicle = gateway(extra=AT_ONCE), unique("V")
    parcel = {"run": 7, "first": 1, "count": 3, "version": 99, "body": list(b"from the future")}
    shipment = {"token": 1, "manifest": [{"run": 7, "accepted": 3}], "parcels": [parcel]}
    produce(stack, "waybill.raw", van.name, [encode("envelope", shipment)])
    post(van, ford_payload(vehicle))
    stack.readings(vehicle, 1)
    (letter,) = letters(stack, van, 1)
    assert "version 99" in letter["reason"]
    assert "version 99" in stack.waybill("dlq", "replay", letter["id"]).stderr

    stack.sql("DELETE FROM dead_letters WHERE id = %s", [letter["id"]])
    stack.waybill("replay", "--gateway", van.name)
    (from_the_archive,) = letters(stack, van, 1)
    assert from_the_archive | {"id": letter["id"]} == letter
    assert bytes(parcel["body"]) in letter["payload"]


def test_a_mapping_is_not_applied_to_several_sources(stack, gateway, tmp_path):
    sources = [{"name": name, "format": "ford", "listen": True} for name in ("ford", "other")]
    van = gateway(sources, extra=AT_ONCE)
    for source in sources:
        van.post(source["name"], renamed(unique("V"), 0))
    letters(stack, van, 2)
    options = ["--gateway", van.name, "--mapping", mapping(tmp_path, '"vehicleId"', '"vin"')]
    for command in (["replay"], ["dlq", "replay"]):
        assert "among ford, other" in stack.waybill(*command, *options, status=2).stderr

    stack.waybill("replay", *options, "--source", "other")
    replayed = {one["source"]: bool(one["replayed_at"]) for one in letters(stack, van, 2)}
    assert replayed == {"ford": False, "other": True}


def test_tail_prints_the_topics(stack, gateway):
    van, vehicle = gateway(extra=AT_ONCE), unique("V")
    post(van, [ford_payload(vehicle), ford_payload(unique("V")), renamed(vehicle, 1)])
    stack.readings(vehicle, 1)
    letters(stack, van, 1)
    (reading,) = lines(stack.waybill("tail", "--no-follow", "--vehicle", vehicle))
    assert (reading["gateway"], reading["speed_kph"]) == (van.name, 48.28)
    printed = lines(stack.waybill("tail", "raw", "dlq", "--no-follow", "--gateway", van.name))
    assert sorted(line["kind"] for line in printed) == ["reading", "reading", "reject", "reject"]


@pytest.mark.parametrize(
    ("args", "status", "message"),
    [
        (["replay", "--from", "2026-02-01", "--to", "2026-01-01"], 2, "--from must be before"),
        (["archive", "export", "raw/../../secrets/ca.key"], 2, "is not a name"),
        (["dlq", "show", "first"], 2, "is not an id"),
        (["dlq", "show", "999999999"], 1, "no dead letter 999999999"),
        (["tail", "readings"], 2, "the topics are"),
    ],
)
def test_a_mistake_is_named(stack, args, status, message):
    assert message in stack.waybill(*args, status=status).stderr

"""`waybill gateway`."""

import json
import stat

import pytest

from harness import ford_payload, run, unique, wait_until


def listed(stack):
    gateways = json.loads(stack.waybill("gateway", "list", "--json").stdout)
    return {gateway["gateway_id"]: gateway for gateway in gateways}


def scope(stack, name):
    gateway = listed(stack)[name]
    return gateway["vehicles"], gateway["feeds"]


def test_a_certificate_is_valid_from_1970_for_good_and_only_as_a_client(gateway):
    van = gateway(start=False)

    def verifies(*options):
        command = ["verify", "-x509_strict", "-CAfile", "ca.crt", *options, "gateway.crt"]
        return run("openssl", *command, cwd=van.folder, status=None).returncode == 0

    assert verifies("-purpose", "sslclient", "-attime", 5)
    assert verifies("-purpose", "sslclient", "-attime", 2**33)
    assert not verifies("-purpose", "sslserver")
    assert stat.S_IMODE((van.folder / "gateway.key").stat().st_mode) == 0o600


def test_a_gateway_given_any_glob_may_report_nothing_else(stack, gateway):
    assert scope(stack, gateway(start=False).name) == (["*"], ["*"])
    assert scope(stack, gateway(start=False, vehicles="A*, B").name) == (["A*", "B"], [])
    assert scope(stack, gateway(start=False, feeds="tfl-*").name) == ([], ["tfl-*"])


def test_set_moves_a_running_gateway_to_another_vehicle(stack, gateway):
    before, after = unique(), unique()
    van = gateway(vehicles=before)
    van.post("ford", ford_payload(before))
    stack.readings(before, 1)

    stack.waybill("gateway", "set", van.name, "--vehicles", after)
    van.post("ford", ford_payload(after))

    assert len(stack.readings(after, 1)) == 1
    wait_until(lambda: listed(stack)[van.name]["last_contact_at"])


@pytest.mark.parametrize("name", ["a/b", "a+", "#", "bridge:1", "..", "a\nuser b", "x" * 65])
def test_a_name_that_could_mean_something_else_is_refused(stack, tmp_path, name):
    done = stack.waybill("gateway", "add", name, "--out", tmp_path / "out", status=2)
    assert "cannot name a gateway" in done.stderr
    assert not (tmp_path / "out").exists()


def test_neither_a_name_nor_a_folder_is_used_twice(stack, gateway, tmp_path):
    van, name = gateway(start=False), unique()
    key = (van.folder / "gateway.key").read_text()

    assert "exists" in stack.waybill("gateway", "add", name, "--out", van.folder, status=2).stderr
    assert (van.folder / "gateway.key").read_text() == key
    assert name not in listed(stack)

    again = ["gateway", "add", van.name, "--out", tmp_path]
    assert "already enrolled" in stack.waybill(*again, status=2).stderr
    stack.waybill("gateway", "revoke", van.name)
    assert "was revoked" in stack.waybill(*again, status=2).stderr
    assert [van.name, "revoked"] in [
        line.split()[:2] for line in stack.waybill("gateway", "list").stdout.splitlines()
    ]
    assert "no gateway is named" in stack.waybill("gateway", "revoke", name, status=1).stderr


def test_a_csv_file_enrols_all_of_its_gateways_or_none(stack, gateway, tmp_path):
    first, second, taken = unique(), unique(), gateway(start=False).name
    roster, out = tmp_path / "fleet.csv", tmp_path / "out"
    rows = f"name,vehicles,feeds\n{first},VAN-1,\n{second},,ovapi\n"

    roster.write_text(rows + f"{taken},VAN-3,\n")
    stack.waybill("gateway", "add", "--csv", roster, "--out", out, status=2)
    assert first not in listed(stack)
    assert not out.exists()

    roster.write_text(rows)
    stack.waybill("gateway", "add", "--csv", roster, "--out", out)
    assert scope(stack, first) == (["VAN-1"], [])
    assert scope(stack, second) == ([], ["ovapi"])
    assert f'gateway = "{second}"' in (out / second / "edge.toml").read_text()

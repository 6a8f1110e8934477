"""REST, exports, tokens and limits, against the real stack."""

import base64
import csv
import io
import socket
import ssl
from datetime import datetime
from urllib.parse import quote, urlencode
from urllib.request import Request, urlopen

import pytest

from harness import Gateway, ford_payload, http, run, unique, wait_until
from harness.api import second_api
from harness.drives import QUICK_UPLINK

HOSTILE = [
    "<img src=x onerror=alert(1)>",
    "'); DROP TABLE readings; --",
    '=HYPERLINK("http://127.0.0.1/","a,b")',
    "a/b?c#d%2F &é",
]
SQUARE = [[5.0, 40.0], [5.01, 40.0], [5.01, 40.01], [5.0, 40.01], [5.0, 40.0]]
READINGS = 5100  # More than one piece of an export.


def get(stack, resource, **query):
    return stack.http("GET", f"/api/v1/{resource}?{urlencode(query, doseq=True)}")


def rows(stack, resource, **query):
    answer = get(stack, resource, **query)
    assert answer.status == 200, answer.text
    return answer.json()["data"]


def all_pages(stack, resource, **query):
    found, cursor = [], ""
    while cursor is not None:
        page = get(stack, resource, cursor=cursor, **query).json()
        found += page["data"]
        cursor = page["next_cursor"]
    return found


def csv_rows(answer):
    return list(csv.DictReader(io.StringIO(answer.text, newline="")))


def fence(name, **properties):
    geometry = {"type": "Polygon", "coordinates": [SQUARE]}
    return {"type": "Feature", "geometry": geometry, "properties": {"name": name} | properties}


def read_only(stack):
    token = (stack.folder / "secrets" / "read-token").read_text().strip()
    return {"Authorization": f"Bearer {token}"}


@pytest.fixture(scope="module")
def agent(session_stack, tmp_path_factory):
    sources = [{"name": name, "format": "ford", "listen": True} for name in ("ford", "spare")]
    folder = tmp_path_factory.mktemp("gateway")
    with Gateway(session_stack, folder, sources, extra=QUICK_UPLINK) as gateway:
        yield gateway


@pytest.fixture(scope="module")
def van(session_stack, agent):
    """A vehicle with a long track from one source, and a short one from another."""
    van = unique("van")
    place = {"latitude": 52.09, "longitude": 5.12}
    seconds = range(2100 - READINGS, 2100)
    track = [ford_payload(van, at, fuelLevelPct=at % 100, **place) for at in seconds]
    track[seconds.index(130)]["speedMph"] = 100
    agent.post("ford", track)
    agent.post("spare", [ford_payload(van, at) for at in range(5)])
    session_stack.readings(van, READINGS + 5)
    return van


@pytest.fixture(scope="module", autouse=True)
def unfinished_request(session_stack):
    """It is begun first and checked last, so that its time runs out beside the other tests."""
    with socket.create_connection(("127.0.0.1", session_stack.ports["api"]), timeout=90) as slow:
        slow.sendall(b"GET /api/v1/vehicles HTTP/1.1\r\nHost: ")
        yield slow


def test_every_view_is_served_and_described(stack):
    views = stack.sql("SELECT viewname FROM pg_views WHERE schemaname = 'api'")
    names = {view["viewname"] for view in views if not view["viewname"].endswith("_changes")}
    document = get(stack, "openapi.json").json()
    assert set(document["components"]["schemas"]) == names
    for name in names:
        assert f"/api/v1/{name}" in document["paths"]
        columns = list(document["components"]["schemas"][name]["properties"])
        assert get(stack, name, format="csv", limit=1).text.split("\r\n")[0] == ",".join(columns)
        page = get(stack, name, limit=1).json()
        if page["next_cursor"]:
            assert rows(stack, name, limit=1, cursor=page["next_cursor"]) != page["data"]


@pytest.mark.parametrize("order", ["asc", "desc"])
def test_pages_give_each_row_once_and_in_order(stack, van, order):
    found = all_pages(stack, "readings", vehicle_id=van, order=order, limit=701)
    stored = sorted((row["source"], row["measured_at"]) for row in stack.readings(van))
    assert [(row["source"], datetime.fromisoformat(row["measured_at"])) for row in found] == (
        stored if order == "asc" else stored[::-1]
    )


@pytest.mark.parametrize("order", ["asc", "desc"])
def test_alerts_are_paged_and_found_by_id_with_or_without_deliveries(stack, order):
    kind = unique("kind")
    stack.sql(
        """WITH made AS (
             INSERT INTO alerts (id, type, subject, summary, happened_at, raised_at, details,
                                 created_at, routed)
             SELECT gen_random_uuid(), %s, n, '', now(), now(), '{}', to_timestamp(n / 2), true
             FROM generate_series(1, 5) n RETURNING id, subject)
           INSERT INTO deliveries (id, alert, channel, state, due_at)
           SELECT gen_random_uuid(), id, channel, 'sent', now()
           FROM made, unnest('{a,b}'::text[]) channel WHERE subject > '2'""",
        [kind],
    )
    whole = rows(stack, "alerts", type=kind, order=order)
    assert len(whole) == 8
    assert all_pages(stack, "alerts", type=kind, order=order, limit=1) == whole
    assert [get(stack, f"alerts/{alert['id']}").json() for alert in whole] == whole
    assert rows(stack, "alerts", id=[alert["id"] for alert in whole], order=order) == whole
    stack.sql("DELETE FROM alerts WHERE type = %s", [kind])


def test_filters_and_columns(stack, van):
    start, end = (ford_payload(van, at)["timestamp"] for at in (10, 20))
    found = rows(
        stack,
        "readings",
        vehicle_id=[van, "another"],
        columns="fuel_pct,engine_rpm",
        to=end,
        **{"from": start, "fuel_pct.gt": 16.5},
    )
    assert found == [{"fuel_pct": level, "engine_rpm": None} for level in (17, 18, 19)]
    assert len(rows(stack, "readings", vehicle_id=van, **{"latitude.null": "true"})) == 5


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ({"speed_kmh": 3}, "speed_kph"),
        ({"speed_kph": "fast"}, "not a number"),
        ({"from": "yesterday"}, "not a time"),
        ({"limit": 10_001}, "next_cursor"),
        ({"cursor": "zz"}, "next_cursor"),
        ({"cursor": "61.62.63"}, "does not suit"),
        ({"vehicle_id": "a\0b"}, "not UTF-8 text"),
        ({"columns": 'source" FROM gateways --'}, "no column"),
    ],
)
def test_a_bad_query_is_told_its_cause(stack, query, cause):
    answer = get(stack, "readings", **query)
    assert (answer.status, cause in answer.json()["error"]) == (400, True), answer.text


def test_exports_hold_every_row(stack, van):
    listed = all_pages(stack, "readings", vehicle_id=van, limit=10_000)
    table = csv_rows(get(stack, "readings", vehicle_id=van, format="csv"))
    assert [row["measured_at"] for row in table] == [row["measured_at"] for row in listed]
    features = get(stack, "readings", vehicle_id=van, format="geojson").json()["features"]
    assert [feature["properties"] for feature in features] == listed
    assert features[0]["geometry"] == {"type": "Point", "coordinates": [5.12, 52.09]}
    assert features[-1]["geometry"] is None
    assert len(csv_rows(get(stack, "readings", vehicle_id=van, format="csv", limit=5001))) == 5001
    assert get(stack, "readings", vehicle_id="nobody", format="geojson").json()["features"] == []


def test_a_short_series_has_every_peak_and_a_long_one_says_that_it_is_sampled(stack, van):
    def series(last, points):
        start, end = (ford_payload(van, at)["timestamp"] for at in (100, last))
        found = get(
            stack, "series", vehicle_id=van, to=end, points=points, **{"from": start}
        ).json()
        return found["sampled"], [
            (p["count"], p["fuel_pct"], p["speed_kph"]) for p in found["data"]
        ]

    assert series(200, 2) == (False, [(50, 24.5, 160.93), (50, 74.5, 48.28)])
    assert series(20_100, 20) == (True, [(5, 2, 48.28), (5, 2, 48.28)])


@pytest.mark.parametrize("text", HOSTILE)
def test_a_hostile_name_stays_text(stack, agent, text):
    name = text + unique("")
    in_a_sheet = "'" + name if name.startswith("=") else name
    agent.post("ford", ford_payload(name))
    assert stack.http("POST", "/api/v1/geofences", fence(name)).status == 201
    for resource, column in [("vehicles", "vehicle_id"), ("geofences", "name")]:
        path = f"/api/v1/{resource}/{quote(name, safe='')}"
        assert wait_until(lambda path=path: stack.http("GET", path).json().get(column)) == name  # noqa: B023
        assert [
            row[column] for row in csv_rows(get(stack, resource, format="csv", **{column: name}))
        ] == [in_a_sheet]
    assert stack.http("DELETE", path).status == 200


def test_a_geofence_is_added_changed_and_removed(stack):
    name = unique("yard")
    path = f"/api/v1/geofences/{name}"
    assert stack.http("POST", "/api/v1/geofences", fence(name)).status == 201
    assert stack.http("POST", "/api/v1/geofences", fence(name, speed_limit_kph=20)).status == 409
    assert stack.http("PUT", path, fence(name, speed_limit_kph=20)).status == 200
    assert stack.http("PUT", path, "{").status == 400
    assert stack.http("GET", path).json()["speed_limit_kph"] == 20
    exported = get(stack, "geofences", name=name, format="geojson").body
    assert stack.http("POST", "/api/v1/geofences", exported).status == 200, "it is the same fence"
    assert stack.http("DELETE", path).status == 200
    assert [stack.http(method, path).status for method in ("GET", "DELETE")] == [404, 404]


def test_large_dead_letters_make_short_pages_and_stay_whole(stack):
    gateway = unique("gateway")
    stack.sql(
        "INSERT INTO dead_letters (identity, kind, gateway_id, reason, payload, received_at) "
        "SELECT %(name)s || n, 'message', %(name)s, 'a test', "
        "decode(repeat('00ff', 2500000), 'hex'), now() FROM generate_series(1, 3) n",
        {"name": gateway},
    )
    try:
        assert len(rows(stack, "dead_letters", gateway_id=gateway)) == 2
        letters = all_pages(stack, "dead_letters", gateway_id=gateway)
        assert [base64.b64decode(one["payload"]) == b"\0\xff" * 2_500_000 for one in letters] == [
            True
        ] * 3
    finally:
        stack.sql("DELETE FROM dead_letters WHERE gateway_id = %s", [gateway])


def test_no_token_gets_nothing_and_a_read_only_one_changes_nothing(stack):
    name = unique("yard")
    stack.http("POST", "/api/v1/geofences", fence(name))
    stored = rows(stack, "geofences", name=name)
    for path, operations in get(stack, "openapi.json").json()["paths"].items():
        url = stack.url + path.replace("{id}", name)
        for method in map(str.upper, operations):
            body = None if method == "GET" else fence(name, speed_limit_kph=5)
            for header in ["", "Bearer ", f"Bearer {stack.token[:-1]}"]:
                answer = http(method, f"{url}?token={stack.token}", body, {"Authorization": header})
                assert (answer.status, list(answer.json())) == (401, ["error"]), (method, path)
            if method != "GET":
                assert http(method, url, body, read_only(stack)).status == 403
    answer = stack.http("GET", f"/api/v1/geofences?name={name}", headers=read_only(stack))
    assert answer.json()["data"] == stored != []
    assert stack.http("GET", "/api/v1/session", headers=read_only(stack)).json()["role"] == "reader"
    assert stack.token not in stack.log("api") + stack.metrics("api")
    stack.http("DELETE", f"/api/v1/geofences/{name}")


def test_an_oversized_request_is_refused_unread(stack):
    too_long = {"Content-Length": str(1 << 30)}
    assert stack.http("POST", "/api/v1/geofences", b"", too_long).status == 413
    assert http("GET", stack.url, headers={"Content-Length": "1000000"}).status == 400
    assert stack.http("GET", "/api/v1/vehicles", headers={"Padding": "x" * 200_000}).status == 431


def test_tls_serves_pages_exports_and_the_stream_and_no_plain_text(stack, van, tmp_path):
    files = ["-keyout", tmp_path / "key.pem", "-out", tmp_path / "cert.pem"]
    name = ["-subj", "/CN=api", "-addext", "subjectAltName=IP:127.0.0.1"]
    run("openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", *name, *files)
    trust = ssl.create_default_context(cafile=tmp_path / "cert.pem")
    with second_api(stack, tmp_path, certificate="cert.pem", key="key.pem") as address:

        def ask(path):
            call = Request(f"https://{address}/api/v1/{path}", headers=token)
            return urlopen(call, context=trust, timeout=90)

        token = {"Authorization": f"Bearer {stack.token}"}
        with ask(f"readings?vehicle_id={van}&format=csv") as export, ask("stream") as stream:
            assert len(export.read().splitlines()) == READINGS + 6
            assert b"event: snapshot\n" in iter(stream.readline, b"")
        assert http("GET", f"http://{address}/api/v1/vehicles", headers=token).status == 0


@pytest.mark.slow
def test_a_frozen_database_is_unhealthy(stack):
    with stack.paused("postgres"):
        wait_until(lambda: http("GET", stack.url + "/healthz").status == 503)
    wait_until(lambda: http("GET", stack.url + "/healthz").status == 200)


def test_the_dashboard_is_served_under_a_strict_policy(stack):
    page = http("GET", stack.url + "/operations")
    policy = page.headers["Content-Security-Policy"]
    assert page.status == 200 and "<title>Waybill</title>" in page.text
    assert "script-src 'self';" in policy and "unsafe" not in policy and "http" not in policy
    assert http("GET", stack.url + "/../../../bin/waybill").status == 404
    wait_until(lambda: http("GET", stack.url + "/healthz").status == 200)
    assert "waybill_api_requests_total" in http("GET", stack.url + "/metrics").text


def test_lost_connections_to_the_database_cost_no_request(stack):
    stack.sql(
        "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity "
        "WHERE application_name = 'waybill api'"
    )
    assert [get(stack, "vehicles").status for _ in range(8)] == [200] * 8


@pytest.mark.slow
def test_lag_is_recorded_while_a_stage_is_frozen(stack, agent):
    def lag():
        samples = rows(
            stack, "stage_history", stage="load", topic="waybill.telemetry", **{"from": since}
        )
        return sum(sample["lag"] for sample in samples)

    with stack.paused("load"):
        since = stack.value("SELECT now()").isoformat()
        van = unique("van")
        agent.post("ford", ford_payload(van))
        wait_until(lag)
    stack.readings(van, 1)


def test_a_request_that_never_ends_is_dropped_and_delays_nobody(stack, unfinished_request):
    assert get(stack, "vehicles").status == 200
    assert unfinished_request.recv(100) == b""

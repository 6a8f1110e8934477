"""GraphQL, through the client gql and through bare HTTP and WebSockets."""

import asyncio
import json
import socket
import time

import psycopg
import pytest
from gql import Client, gql
from gql.transport.websockets import WebsocketsTransport
from graphql import build_client_schema, get_introspection_query
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from harness import http, run, unique, wait_until
from harness.drives import CANONICAL, QUICK_UPLINK, hard_brake, reading, send
from harness.graphql import GraphqlService
from harness.transit import feed, stop, update

VEHICLES = "{ vehicles { nodes { vehicleId } } }"
INTROSPECTION = get_introspection_query()


@pytest.fixture(scope="module")
def service(session_stack, tmp_path_factory):
    token = (session_stack.folder / "secrets" / "read-token").read_text().strip()
    log = tmp_path_factory.mktemp("graphql") / "log"
    with GraphqlService(session_stack.config, token, log) as started:
        yield started
        assert started.is_running(), started.log()
    assert token not in started.log()


def websocket(service):
    return connect(service.websocket_url, subprotocols=["graphql-transport-ws"], proxy=None)


def until_closed(client):
    """The messages that come, and the code with which the server then closes."""
    messages = []
    try:
        while True:
            messages.append(client.recv(timeout=60))
    except ConnectionClosed as closed:
        return messages, closed.rcvd.code


def error_of(response):
    return response.json()["errors"][0]["message"]


def test_subscribers_hear_of_vehicles_events_and_windows(stack, service, gateway):
    vehicle, source = unique("van"), unique("feed")
    transit = {"name": source, "format": "gtfs-rt", "listen": True}
    agent = gateway([CANONICAL, transit], extra=QUICK_UPLINK)
    delayed = update("trip", stop("a", delay=90), trip={"route_id": "7"})
    wanted = {
        f'vehicles(condition: {{vehicleId: "{vehicle}"}})': {"speedKph": 40},
        f'events(condition: {{vehicleId: "{vehicle}"}})': {"type": "hard_brake"},
        f'delayWindows(condition: {{source: "{source}", dimension: "line"}})': {"meanS": 90},
    }

    async def listen():
        token = {"Authorization": f"Bearer {service.token}"}
        transport = WebsocketsTransport(
            service.websocket_url, init_payload=token, connect_args={"proxy": None}
        )
        async with asyncio.timeout(90), Client(transport=transport) as session:
            streams = [
                session.subscribe(gql(f"subscription {{ rows: {field} {{ nodes {{ {key} }} }} }}"))
                for field, [key] in wanted.items()
            ]
            for stream in streams:
                assert (await anext(stream))["rows"]["nodes"] == []
            assert "waybill_graphql_subscriptions 3" in service.metrics()
            assert agent.post("canonical", hard_brake(vehicle)).status == 202
            assert agent.post(source, feed(int(time.time()), delayed)).status == 202
            for stream, node in zip(streams, wanted.values(), strict=True):
                while (await anext(stream))["rows"]["nodes"] != [node]:
                    pass
                await stream.aclose()

    asyncio.run(listen())
    wait_until(lambda: "waybill_graphql_subscriptions 0" in service.metrics())


def test_readings_are_filtered_and_paged_and_an_id_stays_text(stack, service, gateway):
    vehicle = unique("x") + "'); DROP TABLE tracks; --<b>"
    agent = gateway([CANONICAL], extra=QUICK_UPLINK)
    send(stack, agent, [reading(vehicle, i, speed_kph=i) for i in range(130)])
    query = """query($id: String, $after: Cursor) {
      readings(condition: {vehicleId: $id}, filter: {speedKph: {greaterThan: 9}}, after: $after) {
        nodes { vehicleId speedKph } pageInfo { endCursor hasNextPage } } }"""

    first = service.data(query, id=vehicle)["readings"]
    second = service.data(query, id=vehicle, after=first["pageInfo"]["endCursor"])["readings"]

    assert (len(first["nodes"]), second["pageInfo"]["hasNextPage"]) == (100, False)
    assert first["nodes"] + second["nodes"] == [
        {"vehicleId": vehicle, "speedKph": i} for i in range(10, 130)
    ]


def test_every_view_can_be_read_and_followed(stack, service):
    schema = build_client_schema(service.data(INTROSPECTION))
    assert schema.query_type.fields.keys() == schema.subscription_type.fields.keys()
    lists = {name: f for name, f in schema.query_type.fields.items() if "first" in f.args}
    views = stack.value("SELECT count(*) FROM pg_views WHERE schemaname = 'api'")
    assert len(lists) == views - 1  # All but window_changes.
    for name, field in lists.items():
        columns = field.type.fields["nodes"].type.of_type.of_type.fields
        service.data(f"{{ {name}(first: 2) {{ nodes {{ {' '.join(columns)} }} }} }}")


@pytest.mark.parametrize("authorization", [None, "Bearer ", "Bearer not-the-token-at-all"])
def test_nothing_comes_back_without_a_token(service, authorization):
    given = {"Authorization": authorization} if authorization else {}
    for query in [VEHICLES, INTROSPECTION, "{ vehicels }"]:
        response = http("POST", service.url, {"query": query}, given)
        assert (response.status, list(response.json())) == (401, ["errors"])
        assert "vehicle" not in response.text
    with websocket(service) as client:
        client.send(json.dumps({"type": "connection_init", "payload": given}))
        assert until_closed(client) == ([], 4403)
    with websocket(service) as client:
        client.send(json.dumps({"type": "subscribe", "id": "1", "payload": {"query": VEHICLES}}))
        assert until_closed(client) == ([], 4401)


def test_not_even_the_admin_token_changes_anything(stack, service):
    admin = {"Authorization": f"Bearer {stack.token}"}
    schema = http("POST", service.url, {"query": "{ __schema { mutationType { name } } }"}, admin)
    assert schema.json() == {"data": {"__schema": {"mutationType": None}}}
    response = http("POST", service.url, {"query": "mutation { deleteTrip { id } }"}, admin)
    assert (response.status, error_of(response)) == (
        400,
        "GraphQL only reads: there are no mutations",
    )

    with psycopg.connect(stack.db_url, autocommit=True) as db:
        db.execute("SET ROLE waybill_reader_waybill")
        for statement in ["DELETE FROM api.trips", "TABLE gateways", "SELECT change_rules()"]:
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                db.execute(statement)


def test_it_reads_under_the_role_once_an_owner_who_cannot_make_one_has_been_given_it(
    stack, tmp_path
):
    owner, token = unique("owner").replace("-", "_"), "a-token-for-this-test"
    stack.sql(f"CREATE ROLE {owner} LOGIN PASSWORD 'a b@c'")
    stack.sql(f"CREATE DATABASE {owner} OWNER {owner}")
    url = psycopg.conninfo.make_conninfo(stack.db_url, dbname=owner, user=owner, password="a b@c")
    config = tmp_path / "waybill.toml"
    (tmp_path / "token").write_text(token)
    config.write_text(
        f'[postgres]\nurl = "{url}"\n[kafka]\nbrokers = "{stack.kafka}"\n'
        '[api]\nread_token_file = "token"\n'
    )
    for has_role in [False, True]:
        if has_role:
            stack.sql(f"CREATE ROLE waybill_reader_{owner} ROLE {owner}")
        run("waybill", "setup", "--config", config)
        with psycopg.connect(url) as db:
            db.execute("CREATE OR REPLACE VIEW api.whoami AS SELECT concat(current_user) AS name")
            db.execute("GRANT SELECT ON api.whoami TO PUBLIC")
        with GraphqlService(config, token, tmp_path / f"{has_role}.log") as own:
            [who] = own.data("{ whoamis { nodes { name } } }")["whoamis"]["nodes"]
            assert who["name"] == (f"waybill_reader_{owner}" if has_role else owner)
            assert own.data(VEHICLES) == {"vehicles": {"nodes": []}}
            assert ("CREATE ROLE" in own.log()) != has_role


DOUBLING = " ".join(f"fragment F{i} on Query {{ ...F{i + 1} ...F{i + 1} }}" for i in range(60))
OVERSIZED = {
    "over 64 KiB": "{ __typename }" + " " * 70_000,
    "more than 500 fields": "{ ...F0 } fragment F60 on Query { __typename } " + DOUBLING,
    "selects more than": "{ ...F } fragment F on Query { ...F }",
    "query is nested more than 20": "{ a " * 30 + "}" * 30,
    "nested too deeply": "{a" * 20_000 + "}" * 20_000,
    "argument is nested": "{ events(filter: %s) { totalCount } }"
    % ("{not: " * 30 + '{type: {equalTo: "a"}}' + "}" * 30),
    "introspection depth": "{ __schema { types %s } }"
    % ("{ fields { type " * 4 + "{ name }" + "} }" * 4),
    "more than 20000 rows": "{ a: trips(first: 15000) { nodes { id } }"
    " b: trips(last: 15000) { nodes { id } } }",
}


@pytest.mark.parametrize("complaint", OVERSIZED)
def test_an_oversized_request_is_refused(service, complaint):
    assert complaint in error_of(service.post(OVERSIZED[complaint]))


def test_a_websocket_has_the_same_limits(service):
    with websocket(service) as client:
        token = {"authorization": f"Bearer {service.token}"}
        client.send(json.dumps({"type": "connection_init", "payload": token}))
        assert json.loads(client.recv(timeout=60))["type"] == "connection_ack"
        query = "subscription " + "{ a " * 30 + "}" * 30
        client.send(json.dumps({"type": "subscribe", "id": "1", "payload": {"query": query}}))
        assert "nested more than 20" in client.recv(timeout=60)
        client.send(" " * 70_000)
        assert until_closed(client) == ([], 1009)


def test_slow_clients_and_slow_queries_are_cut_off(stack, service):
    head = f"POST /graphql HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {service.token}\r\n"
    dawdlers = []
    for sent in ["", head, head + "Content-Length: 99\r\n\r\n{"]:
        dawdlers.append(socket.create_connection(("127.0.0.1", service.port), timeout=60))
        dawdlers[-1].sendall(sent.encode())

    with websocket(service) as silent, psycopg.connect(stack.db_url) as db:
        db.execute("LOCK TABLE transit_stops")
        response = service.post("{ stops { totalCount } }")
        db.rollback()
        assert (response.status, error_of(response)) == (503, "the query took over 5 s: narrow it")
        assert until_closed(silent) == ([], 4408)
    for dawdler in dawdlers:
        with dawdler:
            assert dawdler.recv(100).startswith(b"HTTP/1.1 408")
    assert "totalCount" in service.data("{ stops { totalCount } }")["stops"]

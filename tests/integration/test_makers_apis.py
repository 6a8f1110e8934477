"""Polling a local API, and receiving signed webhooks, through a real agent."""

import gzip
import hmac
import json
import ssl
import threading
import time
from collections import defaultdict
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import quote, urlsplit
from urllib.request import urlopen

import pytest

from harness import ford_payload, run, unique, wait_until
from harness.certificates import self_signed


class Api(ThreadingHTTPServer):
    """Answers a GET with `answer(request)`: a status, headers and a body. Keeps the requests."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = defaultdict(list)
        self.closing = threading.Event()
        self.answer = None

    def handle_error(self, *_):
        """The agent hangs up on requests that it has given up."""


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.at = time.monotonic()
        self.route = urlsplit(self.path).path
        self.server.requests[self.route].append(self)
        status, headers, body = self.server.answer(self)
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def api(request, tmp_path):
    with Api() as server:
        if getattr(request, "param", None) == "https":
            server.certificate, key = self_signed(tmp_path)
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(server.certificate, key)
            server.socket = context.wrap_socket(server.socket, server_side=True)
            server.url = server.url.replace("http", "https")
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.closing.set()
        server.shutdown()


def state(mileage=1121):
    body = {"state": {"lastUpdatedAt": "2024-01-04T14:57:06Z", "currentMileage": mileage}}
    return json.dumps(body).encode()


def polled(url, **keys):
    return {"name": unique(), "format": "bmw-app", "poll": url, "interval": "100ms"} | keys


def odometer(stack, vehicle):
    return stack.value("SELECT max(odometer_km) FROM api.readings WHERE vehicle_id = %s", [vehicle])


def test_each_vehicle_is_polled_with_its_etag_while_another_hangs(api, stack, gateway):
    slow, quick = unique("slow"), unique("van 1/a")

    def answer(request):
        if request.headers["vin"] == slow:
            api.closing.wait()
        if request.headers["If-None-Match"] == '"v1"':
            return 304, {}, b""
        return 200, {"ETag": '"v1"', "Content-Encoding": "gzip"}, gzip.compress(state())

    api.answer = answer
    keys = {"vehicles": [slow, quick], "headers": {"vin": "{vehicle}"}, "timeout": "1h"}
    agent = gateway([polled(api.url + "/{vehicle}", **keys)])
    requests = api.requests["/" + quote(quick, safe="")]
    wait_until(lambda: len(requests) >= 3 and odometer(stack, quick) == 1121)
    assert [r.headers["If-None-Match"] for r in requests[:3]] == [None, '"v1"', '"v1"']
    assert len(api.requests["/" + slow]) <= 1
    assert agent.stop() == 0


def test_failures_back_off_and_retry_after_is_obeyed(api, gateway):
    def answer(request):
        if request.route == "/hung":
            api.closing.wait()
        if request.route == "/seconds":
            return 429, {"Retry-After": 1}, b"slow down"
        if request.route == "/date":
            return 429, {"Retry-After": formatdate(time.time() + 86400, usegmt=True)}, b""
        return 500, {}, b"broken"

    api.answer = answer
    urls = [api.url + route for route in ("/seconds", "/date", "/broken")]
    agent = gateway([polled(urls), polled(api.url + "/hung", timeout="100ms")])
    wanted = {"/seconds": 2, "/broken": 4, "/hung": 2}
    wait_until(lambda: all(len(api.requests[route]) >= n for route, n in wanted.items()))
    assert api.requests["/seconds"][1].at - api.requests["/seconds"][0].at >= 1
    assert api.requests["/broken"][3].at - api.requests["/broken"][2].at >= 0.2
    assert len(api.requests["/date"]) == 1
    assert "slow down" in agent.log()


def test_an_error_reply_is_one_dead_letter_however_often_it_comes(api, stack, gateway):
    error = b'{"description": "consent withdrawn"}'
    api.answer = lambda _: (403, {}, error) if len(api.requests["/"]) < 3 else (200, {}, state())
    vehicle = unique()
    source = polled(api.url + "/", vehicle=vehicle)
    agent = gateway([source])
    wait_until(lambda: odometer(stack, vehicle))
    query = "SELECT reason, payload FROM api.dead_letters WHERE source = %s"
    [letter] = wait_until(lambda: stack.sql(query, [source["name"]]))
    assert "HTTP 403" in letter["reason"] and "consent withdrawn" in letter["reason"]
    assert bytes(letter["payload"]) == error
    assert agent.status()["sources"][0]["rejects"] == 1


@pytest.mark.parametrize("api", ["https"], indirect=True)
def test_a_poll_over_https_checks_the_authority_and_the_name(api, stack, gateway):
    api.answer = lambda _: (200, {}, state())
    vehicle = unique()
    misnamed = api.url.replace("127.0.0.1", "localhost")
    agent = gateway(
        [
            polled(api.url + "/good", vehicle=vehicle, ca=api.certificate),
            polled(api.url + "/unknown"),
            polled(misnamed + "/misnamed", ca=api.certificate),
        ]
    )
    wait_until(lambda: "self-signed" in agent.log() and "subject name" in agent.log())
    assert wait_until(lambda: odometer(stack, vehicle)) == 1121
    assert list(api.requests) == ["/good"]


def test_a_source_with_a_certificate_listens_over_https_only(stack, gateway, tmp_path):
    certificate, key = self_signed(tmp_path)
    source = {"name": "ford", "format": "ford", "listen": True}
    agent = gateway([source | {"certificate": certificate, "key": key}])
    vehicle = unique()
    assert agent.post("ford", ford_payload(vehicle, 0)).status == 0

    url = agent.url().replace("http", "https")
    body = json.dumps([ford_payload(vehicle, second) for second in range(1, 501)]).encode()
    with urlopen(url, body, context=ssl.create_default_context(cafile=certificate)) as answer:
        assert answer.status == 202
    assert len(stack.readings(vehicle, 500)) == 500


def test_an_agent_that_polls_nothing_does_not_load_libcurl(gateway):
    agent = gateway()
    assert "libcurl" not in Path(f"/proc/{agent.process.pid}/maps").read_text()


def test_a_refused_token_is_renewed_by_its_command(api, stack, gateway):
    def answer(request):
        fresh = request.headers["Authorization"] == "Bearer token-2"
        return (200, {}, state()) if fresh else (401, {}, b"expired")

    api.answer = answer
    vehicle = unique()
    command = 'echo >> runs; echo "token-$(wc -l < runs)"'
    headers = {"Authorization": "Bearer {token}"}
    agent = gateway(
        [polled(api.url + "/", vehicle=vehicle, headers=headers, token_command=command)]
    )
    wait_until(lambda: len(api.requests["/"]) >= 4 and odometer(stack, vehicle) == 1121)
    assert (agent.folder / "runs").read_text() == "\n\n"


def test_a_key_that_the_server_echoes_reaches_no_log_or_dead_letter(api, stack, gateway, tmp_path):
    def answer(request):
        status = 200 if len(api.requests["/"]) > 1 else 500
        return status, {}, json.dumps({"message": request.path}).encode()

    api.answer = answer
    key = tmp_path / "key"
    key.write_text("first+s3cret\n")
    source = polled(api.url + "/?app_key={app_key}", app_key_file=key)
    agent = gateway([source])
    query = "SELECT reason, payload FROM api.dead_letters WHERE source = %s"
    letter = wait_until(lambda: stack.sql(query, [source["name"]]))[0]
    assert api.requests["/"][0].path == "/?app_key=first%2Bs3cret"
    for text in (letter["reason"], bytes(letter["payload"]).decode(), agent.log()):
        assert "app_key=****" in text
        assert "s3cret" not in text

    key.write_text("renewed")
    wait_until(lambda: api.requests["/"][-1].path == "/?app_key=renewed")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"poll": "http://127.0.0.1:1/?k={key}"}, "key_file, key_env or key_command"),
        ({"poll": "http://127.0.0.1:1/{vehicle}"}, "needs vehicles"),
        ({"poll": "http://127.0.0.1:1/", "vehicles": ["A"]}, "needs {vehicle}"),
        ({"poll": "http://api.example.invalid/?app_key=s3cret"}, "in the clear"),
        ({"poll": "api.example.invalid/?app_key=s3cret"}, "must be a URL"),
    ],
)
def test_check_names_a_mistake_in_a_poll_but_not_its_secret(gateway, keys, message):
    agent = gateway([polled("") | keys], start=False)
    said = run("waybill-edge", "check", "--config", agent.config, status=2).stderr
    assert message in said
    assert "s3cret" not in said


def test_smartcar_is_answered_and_only_signed_deliveries_are_stored(stack, gateway, tmp_path):
    def sign(text):
        return hmac.new(b"management-token", text.encode(), "sha256").hexdigest()

    def verify(challenge):
        return agent.post("smartcar", {"eventType": "VERIFY", "data": {"challenge": challenge}})

    def delivery(km, mode="LIVE"):
        signal = {
            "code": "odometer-traveleddistance",
            "body": {"value": km, "unit": "km"},
            "meta": {"oemUpdatedAt": 1758238176000 + km},
        }
        return json.dumps(
            {"data": {"vehicle": {"id": vehicle}, "signals": [signal]}, "meta": {"mode": mode}}
        )

    vehicle = unique()
    (tmp_path / "token").write_text("management-token\n")
    source = {"name": "smartcar", "format": "smartcar", "listen": True}
    agent = gateway([source | {"signature_file": tmp_path / "token"}])

    answer = verify("challenge_6f1e")
    assert (answer.status, answer.json()) == (200, {"challenge": sign("challenge_6f1e")})
    assert verify(delivery(9)).status == 400
    assert agent.post("smartcar", "plain", {"SC-Signature": sign("plain")}).status == 401
    assert agent.post("smartcar", delivery(9)).status == 401
    assert agent.post("smartcar", delivery(9), {"SC-Signature": sign(delivery(7))}).status == 401
    test = delivery(8, mode="TEST")
    answer = agent.post("smartcar", test, {"SC-Signature": sign(test)})
    assert (answer.status, answer.json()["records"]) == (202, 0)
    assert '"meta.mode" is "TEST"' in answer.json()["first_problem"]
    assert agent.post("smartcar", delivery(7), {"SC-Signature": sign(delivery(7))}).status == 202
    assert wait_until(lambda: odometer(stack, vehicle)) == 7


def test_a_proxy_gets_polls_of_other_hosts_but_not_mqtt_or_loopback(api, gateway, stack):
    """The API is also the proxy, and tells the two apart by whether a request has a whole URL."""
    far, near = unique("far"), unique("near")
    api.answer = lambda _: (200, {}, state())
    api.RequestHandlerClass = type("Proxy", (Handler,), {"do_CONNECT": Handler.do_GET})
    other = f"[::ffff:127.0.0.1]:{api.server_port}"  # It passes for another host, but stays here.
    sources = [
        polled(f"http://{other}/far", vehicle=far),
        polled(f"{api.url}/near", vehicle=near),
        polled(f"https://{other}/secure", vehicle=far),
    ]
    proxies = {"http_proxy": api.url, "https_proxy": api.url, "no_proxy": ""}
    gateway(sources, start=False).start(proxies)
    assert stack.readings(far, 1) and stack.readings(near, 1)

    def asked():
        return {request.path for requests in list(api.requests.values()) for request in requests}

    wait_until(lambda: asked() == {f"http://{other}/far", "/near", other})

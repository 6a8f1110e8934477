"""The sweep's part that a server answers: routes, GraphQL, pages and the unattended queries.

Each function yields (what, milliseconds).
"""

import re
import statistics
import time
from collections import defaultdict
from urllib.parse import quote

from harness import wait_until
from harness.browser import chromium
from harness.graphql import GraphqlService
from harness.stream import LiveStream

# Beyond each list's first page: what the dashboard asks, and filters that few rows pass.
QUESTIONS = [
    "series?vehicle_id=van-0&points=1500&from=-11d",
    "readings?vehicle_id=van-0&order=desc&limit=1000",
    "readings?vehicle_id=van-0&format=csv",
    "readings?from=-1m",
    "vehicles?freshness=live",
    "events?vehicle_id=van-0",
    "events?vehicle_id=van-1",
    "events?type=idling",
    "trips?vehicle_id=van-0",
    "alerts?vehicle_id=van-1",
    "alerts?state=failed",
    "dead_letters?gateway_id=box-1",
    "dead_letters?replayed_at.null=true&source=old",
    "gateways?limit=10000",
    "ledger?gateway_id=box-1",
    "ledger?limit=2000",
    "delay_windows?dimension=network&limit=20",
    "delay_windows?dimension=line&dimension_id=7&limit=288",
    "arrivals?stop_id=7",
    "line_status?current=true",
    "service_alerts?active=true",
]
FENCE = {
    "type": "Feature",
    "properties": {"name": "probe", "radius_m": 100},
    "geometry": {"type": "Point", "coordinates": [5, 52]},
}
SCHEMA = """{ __schema { types { name
  fields { name type { name ofType { name ofType { name ofType { name }}}}}}}}"""
# A word of each statement that runs on a timer.
UNATTENDED = {
    "data_loss": "notify's look for losses",
    "is_silent": "notify's gauges",
    "gateway_silent": "notify's look for silent gateways",
    "deliveries": "notify's look for deliveries",
    "vehicles": "the live stream's look at vehicles",
    "stage_samples": "the stage sampler",
}
SAMPLER_PERIOD_S = 5


def milliseconds(work):
    began = time.perf_counter()
    work()
    return (time.perf_counter() - began) * 1000


def typical(work):
    """The median of three runs, or one run if that is slow."""
    first = milliseconds(work)
    if first > 300:
        return first
    return statistics.median([first, milliseconds(work), milliseconds(work)])


def call(stack, method, path, body=None):
    answer = stack.http(method, f"/api/v1/{path}", body)
    assert answer.status // 100 == 2, (path, answer.status, answer.text)
    return answer


def first_snapshot(stack):
    with LiveStream(stack) as stream:
        assert stream.next().event == "snapshot"


def routes(stack, n):
    def get(path):
        return typical(lambda: call(stack, "GET", path))

    letter = stack.value("SELECT max(id) FROM dead_letters WHERE source = 'bmw'")
    actions = {
        "post geofences": ("geofences", FENCE),
        "put geofences/{id}": ("geofences/probe", FENCE),
        "delete geofences/{id}": ("geofences/probe", None),
    }
    for path, methods in call(stack, "GET", "openapi.json").json()["paths"].items():
        route = path.removeprefix("/api/v1/")
        for method, operation in methods.items():
            what = f"{method.upper()} {route}"
            if route == "dead_letters/{id}/replay":
                again = f"/api/v1/dead_letters/{letter}/replay"
                yield what, milliseconds(lambda again=again: stack.http("POST", again))
            elif method != "get":
                action = actions[f"{method} {route}"]
                yield what, milliseconds(lambda m=method, a=action: call(stack, m.upper(), *a))
            elif route == "stream":
                yield f"{what}, to its snapshot", typical(lambda: first_snapshot(stack))
            elif route.endswith("{id}"):
                view, key = route.split("/")[0], operation["summary"].split()[-1]
                row = stack.value(f"SELECT {key}::text FROM api.{view} LIMIT 1")
                yield what, get(f"{view}/{quote(row)}")
            elif route != "series":
                yield what, get(route)
                if route != "session":
                    yield f"{what}, export", get(f"{route}?format=csv&limit={50 * n}")
    for question in ["openapi.json", *QUESTIONS]:
        yield f"GET {question}", get(question)


def graphql(stack, _):
    began = time.perf_counter()
    with GraphqlService(stack.config, stack.token, stack.folder / "graphql.log") as service:
        yield "graphql, to its port", (time.perf_counter() - began) * 1000
        schema = service.data(SCHEMA)["__schema"]
        fields = {kind["name"]: kind["fields"] for kind in schema["types"]}
        questions = {}
        for field in fields["Query"]:
            for member in fields.get(field["type"]["name"], []):
                if member["name"] == "nodes":
                    row = re.search(r"'name': '(\w+)'", str(member["type"]))[1]
                    questions[field["name"]] = " ".join(one["name"] for one in fields[row])
        of_one = 'readings(condition: {vehicleId: "van-0"})'
        for name, names in (questions | {of_one: questions["readings"]}).items():
            query = f"{{ {name} {{ nodes {{ {names} }} }} }}"
            yield f"GraphQL {name}", typical(lambda query=query: service.data(query))


def pages(stack, _):
    """From the address to a page with nothing left loading, and a frame drawn."""

    def load(page, path):
        page.goto(f"{stack.url}{path}?id=van-0&range=24h#token={stack.token}")
        page.get_by_text("Connected", exact=True).wait_for()
        page.wait_for_function(
            "() => document.querySelector('.page') && !document.querySelector('.loading')"
        )
        page.evaluate("() => new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
        assert "could not be loaded" not in page.locator("main").text_content()

    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.set_default_timeout(120_000)
        load(page, "/operations")
        links = page.get_by_label("Pages").get_by_role("link").all()
        for path in [link.get_attribute("href") for link in links]:
            page.goto("about:blank")
            yield f"page {path}", milliseconds(lambda path=path: load(page, path))


def unattended(stack, _):
    """Postgres's own timing of all that an idle stack asks of it, with one client of the stream."""

    def log_statements(setting):
        stack.sql(f"ALTER SYSTEM SET log_min_duration_statement = {setting}")
        stack.sql("SELECT pg_reload_conf()")

    with LiveStream(stack) as stream:
        stream.next()
        start = len(stack.log("postgres"))
        log_statements(0)
        time.sleep(SAMPLER_PERIOD_S)
        wait_until(lambda: all(word in stack.log("postgres")[start:] for word in UNATTENDED))
        log_statements(-1)
    slowest = defaultdict(float)
    for entry in stack.log("postgres")[start:].split("duration: ")[1:]:
        name = next((UNATTENDED[word] for word in UNATTENDED if word in entry), "any other")
        slowest[name] = max(slowest[name], float(re.match(r"[\d.]+", entry)[0]))
    for name in [*UNATTENDED.values(), "any other"]:
        yield f"unattended: {name}", slowest[name]

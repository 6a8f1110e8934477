"""The metrics of a running stack, against the alert rules, the Grafana dashboard and the docs."""

import json
import re
import time
from urllib.parse import urlencode

import pytest

from harness import ROOT, Gateway, Process, free_port, http, wait_until
from harness.drives import CANONICAL, QUICK_UPLINK, hard_brake, send
from harness.graphql import GraphqlService
from harness.manual import PAGES, documented_metrics
from harness.transit import feed, stop, update, write_gtfs

MONITORING = ROOT / "docker" / "monitoring"
RULES = (MONITORING / "alerts.yml").read_text()
DASHBOARD = json.loads((MONITORING / "grafana" / "dashboards" / "waybill.json").read_text())
QUERIES = [target["expr"] for panel in DASHBOARD["panels"] for target in panel.get("targets", [])]

PROMETHEUS = """
global: {{scrape_interval: 1s}}
rule_files: ["{rules}"]
scrape_configs:
  - job_name: waybill
    file_sd_configs: [{{files: ["{stack.folder}/prometheus-targets.json"]}}]
    static_configs: [{{targets: ["127.0.0.1:{graphql.port}"]}}]
  - job_name: waybill-edge
    static_configs: [{{targets: ["127.0.0.1:{agent_port}"]}}]
"""


@pytest.fixture(scope="module")
def stack_options():
    channel = '[[channel]]\nname = "log"\nkind = "log"'
    return {"config": f'{channel}\n[archive]\ninterval = "1s"\nretention = "400d"'}


@pytest.fixture(scope="module")
def prometheus(started_module_stack, tmp_path_factory):
    """Asks a Prometheus that scrapes a stack, GraphQL and an agent, which have all had work."""
    stack, folder = started_module_stack, tmp_path_factory.mktemp("monitoring")
    port, agent_port = free_port(), free_port()
    write_gtfs(folder / "gtfs.zip", ["trip,A,5,10:00:00,10:00:00"])
    sources = [
        CANONICAL,
        {"name": "feed", "format": "gtfs-rt", "listen": True, "gtfs": folder / "gtfs.zip"},
        {"name": "polled", "format": "ford", "poll": f"{stack.url}/no-such.json"},
    ]
    extra = f'{QUICK_UPLINK}\n[metrics]\nlisten = "127.0.0.1:{agent_port}"'

    def ask(path, **parameters):
        response = http("GET", f"http://127.0.0.1:{port}/api/v1/{path}?{urlencode(parameters)}")
        assert response.status == 200, response.text
        return response.json()["data"]

    with GraphqlService(stack.config, stack.token, folder / "graphql.log") as graphql:
        rules = MONITORING / "alerts.yml"
        (folder / "prometheus.yml").write_text(
            PROMETHEUS.format(rules=rules, stack=stack, graphql=graphql, agent_port=agent_port)
        )
        options = [
            "--config.file=prometheus.yml",
            "--storage.tsdb.path=data",
            f"--web.listen-address=127.0.0.1:{port}",
        ]
        with (
            Process("prometheus", *options, log=folder / "prometheus.log", cwd=folder),
            Gateway(stack, folder / "gateway", sources, extra=extra) as agent,
        ):
            send(stack, agent, hard_brake("van"))
            late = feed(int(time.time()), update("trip", stop("a", delay=90)))
            for _ in range(2):
                assert agent.post("feed", late).status == 202
            assert stack.http("GET", "/api/v1/vehicles").status == 200
            yield ask


def test_the_metrics_that_are_named_are_exactly_those_that_exist(module_stack, prometheus):
    documented = documented_metrics()

    def agree():
        exposed = {name for name in prometheus("metadata") if name.startswith("waybill")}
        undocumented, absent = exposed - documented, documented - exposed
        assert not undocumented and not absent, f"undocumented: {undocumented}; absent: {absent}"
        return exposed

    used = re.findall(r"\bwaybill_\w+", RULES + " ".join(QUERIES))
    assert {name.removesuffix("_bucket") for name in used} <= wait_until(agree)


def test_every_selector_of_the_rules_and_the_dashboard_finds_a_series(module_stack, prometheus):
    for selector in set(
        re.findall(r"\b(?:waybill_\w+|up(?={))(?:{.*?})?", RULES + " ".join(QUERIES))
    ):
        wait_until(lambda s=selector: prometheus("query", query=s)["result"], selector)


def test_every_panel_of_the_dashboard_has_data(module_stack, prometheus):
    for query in QUERIES:
        query = query.replace("$__rate_interval", "1m")
        wait_until(lambda q=query: prometheus("query", query=q)["result"], query)


def test_the_metrics_count_what_happened(module_stack, prometheus):
    def value(query):
        return [float(series["value"][1]) for series in prometheus("query", query=query)["result"]]

    wait_until(lambda: value('waybill_load_readings_total{outcome="in_order"}') == [3])
    wait_until(lambda: value("waybill_window_measurements_total") == [1])
    wait_until(lambda: value("waybill_window_duplicates_total") == [1])
    wait_until(lambda: value("waybill_notify_delay_seconds_count") == [1])
    wait_until(lambda: value('waybill_gateways{state="heard"}') == [1])
    wait_until(lambda: value('waybill_ledger_records{state="delivered"} >= 3'))
    assert value('sum(waybill_ledger_records{state=~"evicted|unaccounted"})') == [0]
    assert value('sum(waybill_gateways{state!="heard"})') == [0]


def test_every_alert_has_a_test_and_a_remedy():
    alerts = set(re.findall(r"alert: (\w+)", RULES))
    tests = (MONITORING / "alerts.test.yml").read_text()
    assert alerts == set(re.findall(r"alertname: (\w+)", tests))
    assert alerts == set(
        re.findall(r"^\| `(Waybill[A-Z]\w+)` \|", PAGES["docs/monitoring.md"], re.MULTILINE)
    )

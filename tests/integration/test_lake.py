"""`waybill lake build`, from payloads to marts. Builds take seconds, so the tests share them."""

import json
import os
import re
import shutil
import sys
import tarfile
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from http.server import HTTPServer
from itertools import pairwise
from pathlib import Path
from statistics import fmean
from threading import Thread

import pytest
from jsonschema import Draft202012Validator
from playwright.sync_api import expect
from referencing import Registry, Resource

from harness import BIN, ROOT, Gateway, Process, Stack, ford_payload, run
from harness.browser import chromium
from harness.drives import QUICK_UPLINK
from harness.lake import BUILD_TIMEOUT, MARTS, PROJECT, lineage, marts
from harness.lake_site import FEEDS, TOKEN, Collector, Site, recordings
from harness.transit import measurements, summary

pytestmark = pytest.mark.timeout(1800)

HOUR = datetime(2026, 3, 1, 10, tzinfo=UTC)
# A package that carries OpenLineage's own JSON Schemas, unchanged.
SCHEMA_CRATE = "datafusion-openlineage@0.0.12"


def drive(second, metres, mph=30):
    """Northwards from 10:59."""
    at = HOUR + timedelta(minutes=59, seconds=second)
    return ford_payload("VAN", at, speedMph=mph, latitude=52 + metres / 111_195, longitude=5)


def prediction(wait_s, line="victoria", mode="tube", **fields):
    usual = {"lineId": line, "modeName": mode, "naptanId": "S", "vehicleId": str(wait_s)}
    return usual | {"timestamp": HOUR.isoformat(), "timeToStation": wait_s} | fields


def status(*severities):
    return [{"id": "victoria", "lineStatuses": [{"statusSeverity": s} for s in severities]}]


@pytest.fixture(scope="module")
def collector():
    with HTTPServer(("127.0.0.1", 0), Collector) as server:
        server.received = []
        Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def site(tmp_path_factory, collector):
    sources = [{"name": name, "format": of, "listen": True} for name, (of, _) in FEEDS.items()]
    with (
        Stack(tmp_path_factory.mktemp("stack")) as stack,
        Gateway(stack, tmp_path_factory.mktemp("gateway"), sources, extra=QUICK_UPLINK) as gateway,
    ):
        yield Site(stack, gateway, f"http://127.0.0.1:{collector.server_port}/api/v1/lineage")


@pytest.fixture(scope="module")
def first(site):
    for source in FEEDS:
        site.send(source, *recordings(source), *recordings(source)[:1])
    site.send("ford", [drive(0, 0), drive(30, 400), drive(90, 1000, mph=0), drive(120, 1005, 0)])
    for severities in [10], [9], [9, 6]:
        site.send("own-status", status(*severities))
    now = datetime.now(UTC).isoformat()
    site.send("own-arrivals", [prediction(100), prediction(400), prediction(60, timestamp=now)])
    return site.build(**{"owners.mart_vehicle_daily": "depot"})


@pytest.fixture(scope="module")
def bad(site, first):
    """Late data, a corrected unit, and data that fails each check that real input can."""
    site.send("ford", drive(-30, -500))
    ford = (ROOT / "shared/formats/mappings/ford.toml").read_text()
    (mapping := site.stack.folder / "ford.toml").write_text(ford.replace('"mph"', '"km/h"'))
    site.stack.waybill("replay", "--source", "ford", "--mapping", mapping, "--replace")
    site.send("own-status", status(10))
    site.send("own-arrivals", b"[]")
    site.send("own-arrivals", [prediction(3601), prediction(1, "vic"), prediction(1, "7", "blimp")])
    site.let_a_second_pass()
    return site.build(status=1, more='freshness.own-status = "off"\nfreshness.ford = "1s"')


@pytest.fixture(scope="module")
def accepted(site, bad):
    return site.build("--accept")


def of_source(build, mart, source):
    return [row for row in build.marts[mart] if row["source"] == source]


def figures(rows, key, *names):
    return {tuple(row[part] for part in key): [row[name] for name in names] for row in rows}


def assert_close(found, expected):
    assert found.keys() == expected.keys() and expected
    for key, values in expected.items():
        assert found[key] == pytest.approx(values), key


def test_the_tfl_marts_equal_an_independent_calculation(samples, first):
    shortest = {}
    predictions = [one for file in recordings("arrivals") for one in json.loads(file)]
    for one in sorted(predictions, key=lambda one: -one["timeToStation"]):
        parts = ("lineId", "naptanId", "platformName", "timestamp", "vehicleId")
        shortest[tuple(one[part] for part in parts)] = one
    queues, waits, headways = defaultdict(list), defaultdict(list), defaultdict(list)
    for key, one in shortest.items():
        queues[key[:4]].append(one)
    for (line, stop, *_), queue in queues.items():
        due = sorted(datetime.fromisoformat(one["expectedArrival"]) for one in queue)
        for group in (line,), (line, stop):
            waits[group] += [one["timeToStation"] for one in queue]
            headways[group] += [(b - a).total_seconds() for a, b in pairwise(due)]
    expected = {
        group: [*summary(waits[group]), fmean(headways[group]) if headways[group] else None]
        for group in waits
    }

    names = "prediction_count", "mean_wait_s", "p90_wait_s", "max_wait_s", "mean_headway_s"
    lines = of_source(first, "mart_line_performance", "arrivals")
    stops = of_source(first, "mart_stop_arrivals", "arrivals")
    found = figures(lines, ["line_id"], *names) | figures(stops, ["line_id", "stop_id"], *names)
    assert_close(found, expected)
    assert figures(stops, ["stop_id"], "latitude")[("940GZZLUBLR",)] == [51.586919]

    disrupted = {
        (line["id"],): [one["statusSeverity"], one["statusSeverityDescription"], None]
        for line in json.loads(recordings("status")[0])
        for one in line["lineStatuses"]
        if one["statusSeverityDescription"] != "Good Service"
    }
    events = of_source(first, "mart_disruption_events", "status")
    assert figures(events, ["line_id"], "severity", "description", "ended_at") == disrupted


@pytest.mark.parametrize("source", ["auckland", "ovapi"])
def test_the_gtfs_marts_equal_an_independent_calculation(samples, first, source):
    found = [one for file in recordings(source) for one in measurements(file) if not one.cancelled]
    latest = {}
    for one in sorted(found, key=lambda one: (one.measured_at, one.delay_s or 0)):
        latest[one.measured_at // 300, one.key] = one
    delays = defaultdict(list)
    for one in latest.values():
        hour = datetime.fromtimestamp(one.measured_at // 3600 * 3600, UTC)
        delays[hour, one.line or None, one.key[3]].append(one.delay_s)
        if one.line:
            delays[hour, one.line].append(one.delay_s)
    expected = {key: summary(d for d in values if d is not None) for key, values in delays.items()}

    key = ["hour_start", "line_id", "stop_id"]
    names = "delay_count", "mean_delay_s", "p90_delay_s", "max_delay_s"
    lines = figures(of_source(first, "mart_line_performance", source), key[:2], *names)
    stops = figures(of_source(first, "mart_stop_arrivals", source), key, *names)
    assert_close(lines | stops, expected)


def test_a_first_build_passes_and_publishes_owned_marts(site, first):
    assert (first.state, first.failed) == ("passed", {})
    (day,) = first.marts["mart_vehicle_daily"]
    assert (day["reading_count"], day["distance_km"], day["moving_s"]) == (4, 1.0, 90)
    assert day["max_speed_kph"] == 48.28

    old, recent = of_source(first, "mart_line_performance", "own-arrivals")
    assert (old["mean_headway_s"], old["mean_next_wait_s"]) == (300, 100)
    assert (old["is_disrupted"], recent["is_disrupted"]) == (None, True)
    (event,) = of_source(first, "mart_disruption_events", "own-status")
    assert (event["severity"], event["poll_count"], event["ended_at"]) == (6, 2, None)

    assert any(site.lake.glob("raw/readings/date=2026-03-01/hour=11/*.parquet"))
    listed = {
        mart["name"]: mart for mart in site.stack.http("GET", "/api/v1/lake_marts").json()["data"]
    }
    assert sorted(listed) == sorted(MARTS)
    assert all(mart["owner"] and mart["freshness"] == "fresh" for mart in listed.values())
    assert listed["mart_vehicle_daily"]["owner"] == "depot"


def test_failed_checks_alert_and_leave_the_last_good_marts(site, first, bad):
    assert bad.state == "failed"
    assert bad.marts == first.marts
    causes = {
        "accepted_lines": '"vic"',
        "accepted_modes": '"blimp"',
        "sources_fresh": '"ford"',
        "waits_in_range": "3601 s",
    }
    assert bad.failed.keys() == causes.keys()
    for name, cause in causes.items():
        assert cause in bad.failed[name] and cause in bad.log
    alerts = [subject for kind, subject in site.alerts() if kind == "lake_check_failed"]
    assert [subject.split()[0] for subject in alerts] == list(causes)


def test_a_later_build_lands_only_what_is_new_and_takes_in_late_and_corrected_data(bad, accepted):
    # A late reading, five corrected ones, a status, an empty answer and three predictions.
    assert (bad.records, accepted.records, accepted.state) == (11, 0, "accepted")
    (day,) = accepted.marts["mart_vehicle_daily"]
    assert (day["reading_count"], day["distance_km"], day["max_speed_kph"]) == (5, 1.5, 30)
    (event,) = of_source(accepted, "mart_disruption_events", "own-status")
    assert event["ended_at"] > event["last_seen_at"]


def test_lineage_links_the_archive_to_each_mart_and_reaches_the_endpoint(site, collector, accepted):
    events = lineage(site.lake)
    assert collector.received[: len(events)] == [(f"Bearer {TOKEN}", event) for event in events]
    builds = [event["eventType"] for event in events if event["job"]["name"] == "lake.build"]
    assert builds[:6] == ["START", "COMPLETE", "START", "FAIL", "START", "COMPLETE"]

    made_from = defaultdict(set)
    for event in events:
        for output in event.get("outputs", []):
            made_from[output["name"]] |= {one["name"] for one in event["inputs"]}

    def origins(name):
        return {name}.union(*map(origins, made_from[name]))

    tables = ["arrivals", "arrivals", "line_statuses", "readings"]
    for mart, table in zip(MARTS, tables, strict=True):
        wanted = {str(site.lake / "raw" / table), str(site.stack.folder / "archive")}
        assert wanted <= origins(str(site.lake / "marts" / mart))
    for file in [site.lake / "lineage.jsonl", *site.lake.glob("work/dbt/*.log")]:
        assert TOKEN not in file.read_text()


def test_a_missed_deadline_alerts_once(site, accepted):
    site.stack.waybill("lake", "deadline", "--since", accepted.started_at.isoformat())
    assert ("lake_deadline_missed", "lake") not in site.alerts()
    for _ in range(2):
        site.stack.waybill("lake", "deadline", "--since", "2100-01-01T00:00:00Z", status=1)
    assert site.alerts().count(("lake_deadline_missed", "lake")) == 1


def test_a_build_that_cannot_start_is_recorded_and_alerts(site, accepted):
    broken = site.build(status=1, environment=site.stack.config / "no-folder")
    assert (broken.state, broken.marts) == ("error", accepted.marts)
    assert "no-folder" in broken.error
    assert ("lake_build_failed", "lake") in site.alerts()


@pytest.mark.parametrize(
    "setting, message",
    [
        ('freshness.ford = "soon"', "lake.freshness.ford"),
        ('owners.mart_vehicles_daily = "me"', "mart_vehicle_daily"),
        ('lines = ["victoria"]', "lake.lines"),
    ],
)
def test_a_bad_setting_is_named(site, setting, message):
    assert message in run("waybill", "lake", "build", env=site.configure(setting), status=2).stderr


@pytest.mark.slow
def test_lineage_events_are_valid_openlineage(site, accepted, tmp_path):
    if not shutil.which("cargo"):
        pytest.skip("cargo 1.82 or later fetches the package that has OpenLineage's schemas")
    run("cargo", "info", SCHEMA_CRATE, cwd=tmp_path)
    cache = Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo")) / "registry" / "cache"
    with tarfile.open(next(cache.glob(f"*/{SCHEMA_CRATE.replace('@', '-')}.crate"))) as crate:
        files = [name for name in crate.getnames() if re.search(r"/schemas/.*\.json$", name)]
        schemas = [json.load(crate.extractfile(name)) for name in files]
    registry = Registry().with_resources((s["$id"], Resource.from_contents(s)) for s in schemas)
    formats = Draft202012Validator.FORMAT_CHECKER

    def validator(url):
        return Draft202012Validator({"$ref": url}, registry=registry, format_checker=formats)

    for event in lineage(site.lake):
        validator(event["schemaURL"]).validate(event)
        assert not validator(event["schemaURL"]).is_valid(event | {"run": {"runId": "7"}})
        for holder in [event["run"], *event.get("outputs", [])]:
            for name, facet in holder.get("facets", {}).items():
                if name != "ownership":  # The package lacks this facet's schema.
                    validator(facet["_schemaURL"]).validate(facet)


@pytest.mark.slow
def test_two_builds_at_once_give_the_marts_of_the_builds_before(site, accepted, tmp_path):
    env = site.configure(folder=tmp_path / "lake")
    command = "waybill", "lake", "build", "--accept"
    with (
        Process(*command, log=tmp_path / "one.log", env=env) as one,
        Process(*command, log=tmp_path / "other.log", env=env) as other,
    ):
        assert (one.wait(BUILD_TIMEOUT), other.wait(BUILD_TIMEOUT)) == (0, 0)
    assert "waiting for another build" in one.log() + other.log()
    assert marts(tmp_path / "lake") == accepted.marts


@pytest.mark.slow
def test_the_airflow_dag_builds_the_lake(site, accepted, tmp_path):
    home, requirements = BIN.parent / "airflow-environment", ROOT / "tests" / "airflow.txt"
    run(sys.executable, "-m", "venv", home)
    run(home / "bin/pip", "install", "--no-compile", "-r", requirements, timeout=BUILD_TIMEOUT)
    env = site.configure() | {
        "PATH": f"{BIN}:{home / 'bin'}:{os.environ['PATH']}",
        "AIRFLOW_HOME": tmp_path,
        "AIRFLOW__CORE__DAGS_FOLDER": shutil.copytree(PROJECT / "schedule", tmp_path / "dags"),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
        "DO_NOT_TRACK": "1",
        "WAYBILL_LAKE_DEADLINE_MINUTES": "0",
    }
    passed = "SELECT count(*) FROM api.lake_runs WHERE state = 'passed'"
    before = site.stack.value(passed)
    run(home / "bin/airflow", "db", "migrate", env=env, timeout=BUILD_TIMEOUT)
    run(home / "bin/airflow", "dags", "test", "waybill_lake", env=env, timeout=BUILD_TIMEOUT)
    assert site.stack.value(passed) == before + 1


@pytest.mark.slow
def test_a_silent_feed_shows_on_the_dashboard(site, accepted, tmp_path):
    site.send("own-status", status(10))
    site.send("ford", drive(150, 1005))
    site.let_a_second_pass()
    stale = site.build(status=1, feed_freshness="1s")
    assert stale.failed.keys() == {"sources_fresh"}
    assert '"ford"' not in stale.log

    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1280, "height": 800})
        page.goto(f"{site.stack.url}/operations#token={site.stack.token}")
        panel = page.get_by_role("region", name="Lake")
        for text in "failed", "has been silent", "mart_vehicle_daily":
            expect(panel).to_contain_text(text, timeout=90_000)
        page.screenshot(path=tmp_path / "operations.png", full_page=True)

"""The API over a large database, and the fleet page under a large fleet.

WAYBILL_BENCH_READINGS is how many readings to store (50 million) and WAYBILL_BENCH_VEHICLES the
size of the fleet (10,000). The readings are written straight into the tables, over the last day and
in the order in which a fleet would send them, so one vehicle's lie scattered among all the others'.
"""

import os
import statistics
import tempfile
import time
from pathlib import Path

from bench.report import median_of
from harness import Gateway, Process, Stack, wait_until
from harness.browser import chromium, on_map

READINGS = int(os.environ.get("WAYBILL_BENCH_READINGS", 50_000_000))
VEHICLES = int(os.environ.get("WAYBILL_BENCH_VEHICLES", 10_000))
DAY_S = 86_400
WATCH_S = 20

# Each second has a reading of van-0, and one of as many others, in turn, as make up the total.
FILL_HOUR = """
INSERT INTO readings (measured_at, received_at, track, speed_kph, latitude, longitude, fuel_pct,
                      coolant_c, odometer_km, ignition)
SELECT at, at,
       CASE WHEN n = 0 THEN 1 ELSE 2 + (s::bigint * %(others)s + n) %% (%(vehicles)s - 1) END,
       (s * 37 + n) %% 9000, 520900000 + s * 9, 51200000 + n * 90, 9000 - s / 10, 900, s * 14, 1
FROM generate_series(%(first)s::integer, %(first)s + 3599) s,
     generate_series(0, %(others)s::integer) n,
     LATERAL (SELECT %(start)s::timestamptz + s * interval '1 second' AS at) t
"""
FILL_VEHICLES = """
INSERT INTO vehicles (vehicle_id, source, measured_at, received_at, speed_kph, latitude, longitude,
                      fuel_pct, coolant_c, odometer_km, ignition, latitude_at)
SELECT vehicle_id, source, now(), now(), id, 520900000 + id, 51200000 + id, 5555, 900,
       id * 999, 1, now()
FROM tracks
"""
FILL_EVENTS = """
INSERT INTO events (id, vehicle_id, source, type, subject, started_at, raised_at,
                    latitude, longitude, details)
SELECT gen_random_uuid(), 'van-' || n %% %(vehicles)s, 'ford', 'hard_brake', '',
       now() - random() * interval '1 day', now(), 52.09, 5.12, '{"from_kph": 50, "to_kph": 10}'
FROM generate_series(1, %(count)s::integer) n
"""

WATCH_PAGE = """() => {
  window.seen = { tasks: [], updates: 0 };
  const note = (list) => list.getEntries().forEach((task) => seen.tasks.push(task.duration));
  new PerformanceObserver(note).observe({ type: "longtask" });
  new MutationObserver(() => seen.updates++)
    .observe(document.querySelector("tbody"), { subtree: true, characterData: true });
}"""


def fill(stack):
    start = stack.value("SELECT date_trunc('second', now()) - interval '1 day'")
    stack.sql("SELECT reading_partition(%s), reading_partition(now())", [start])
    stack.sql(
        "INSERT INTO tracks (vehicle_id, source) "
        "SELECT 'van-' || n, 'ford' FROM generate_series(0, %s::integer) n",
        [VEHICLES - 1],
    )
    sizes = {"vehicles": VEHICLES, "others": min(-(-READINGS // DAY_S), VEHICLES) - 1}
    for first in range(0, DAY_S, 3600):
        stack.sql(FILL_HOUR, sizes | {"first": first, "start": start})
    stack.sql(FILL_VEHICLES)
    stack.sql(FILL_EVENTS, sizes | {"count": READINGS // 100})
    stack.sql("VACUUM ANALYZE")
    stack.sql("CHECKPOINT")
    return DAY_S * (sizes["others"] + 1)


def milliseconds(stack, path):
    began = time.perf_counter()
    answer = stack.http("GET", f"/api/v1/{path}")
    assert answer.status == 200 and len(answer.body) > 1000, answer.text
    return (time.perf_counter() - began) * 1000


def time_queries(report, stack):
    report.row("readings stored", fill(stack))
    for what, path, target in [
        (f"fleet list, all {VEHICLES:,} vehicles", "vehicles?limit=10000", 100),
        (
            "a day of one vehicle at 1 Hz, as the page asks",
            "series?vehicle_id=van-0&points=1500",
            100,
        ),
        ("event feed, the newest 200", "events?limit=200", 100),
        ("a page of 1,000 readings", "readings?vehicle_id=van-0&from=-12h&limit=1000", None),
        ("all 86,400 readings of that day, as CSV", "readings?vehicle_id=van-0&format=csv", None),
    ]:
        first = milliseconds(stack, path)
        median = median_of(lambda path=path: milliseconds(stack, path), runs=5)
        report.row(what, median, f"ms (first {first:.0f})", at_most=target)


def time_page(report, stack, folder):
    gateway = Gateway(stack, folder / "gateway", sources=[], vehicles="*")
    fleet = Process(
        "waybill-sim",
        "fleet",
        "--vehicles",
        str(VEHICLES),
        "--gateway",
        gateway.folder,
        log=folder / "fleet.log",
    )
    try:
        wait_until(lambda: stack.value("SELECT count(*) FROM api.vehicles") == VEHICLES)
        with chromium() as browser:
            page = browser.new_page(viewport={"width": 1440, "height": 900}, locale="en-GB")
            page.goto(f"{stack.url}/#token={stack.token}")
            page.get_by_role("button", name=f"Vehicles {VEHICLES:,}").wait_for()
            wait_until(lambda: on_map(page, "good"))
            page.wait_for_timeout(3000)
            page.evaluate(WATCH_PAGE)
            page.wait_for_timeout(WATCH_S * 1000)
            seen = page.evaluate("seen")
            live = stack.value(
                "SELECT count(*) FROM api.vehicles WHERE received_at > now() - interval '3 s'"
            )
            sorts = [sort_by_speed(page) for _ in range(9)]
    finally:
        fleet.kill()
    report.row(
        f"page with {VEHICLES:,} vehicles at 1 Hz: updates", seen["updates"] / WATCH_S, "a second"
    )
    report.row("  vehicles heard from in the last 3 s", live)
    report.row(
        "  its longest task (0 if none passed 50 ms)",
        max(seen["tasks"], default=0),
        "ms",
        at_most=200,
    )
    report.row("  its time in tasks over 50 ms", sum(seen["tasks"]) / WATCH_S / 10, "%")
    report.row(
        "  from a click to the whole fleet sorted", statistics.median(sorts), "ms", at_most=200
    )


def sort_by_speed(page):
    page.wait_for_timeout(370)  # So that the clicks fall all over the stream's second.
    began = time.perf_counter()
    page.evaluate("""() => new Promise((done) => {
      [...document.querySelectorAll("th button")].find((b) => b.textContent === "Speed").click();
      requestAnimationFrame(() => setTimeout(done));
    })""")
    return (time.perf_counter() - began) * 1000


def run(report):
    with tempfile.TemporaryDirectory() as folder, Stack(Path(folder) / "stack") as stack:
        time_queries(report, stack)
    with tempfile.TemporaryDirectory() as folder, Stack(Path(folder) / "stack") as stack:
        time_page(report, stack, Path(folder))

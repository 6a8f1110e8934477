"""The dashboard in Chromium, against the real stack."""

import json
import re
import time
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from google.transit import gtfs_realtime_pb2
from playwright.sync_api import expect

from harness import ford_payload, unique, wait_until
from harness.api import second_api
from harness.browser import chromium, on_map
from harness.drives import QUICK_UPLINK

# Far from the vehicles of other tests. A step is about 15 m.
LATITUDE, LONGITUDE, STEP = 45.0, 20.0, 0.00019
VIEW = f"map={LATITUDE},{LONGITUDE},15"
MARKUP = "<img src=x onerror=alert(1)>"

expect.set_options(timeout=90_000)


def at_step(vehicle, step, seconds=0, north=0, **fields):
    when = datetime.now(UTC) + timedelta(seconds=seconds)
    place = {"latitude": LATITUDE + north, "longitude": LONGITUDE + step * STEP}
    return ford_payload(vehicle, when, ignitionOn=True, **place, **fields)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser, stack):
    """Opens a page, signed in. A script's error, an alert or a foreign request fails the test."""
    context = browser.new_context(viewport={"width": 1100, "height": 720}, locale="en-GB")
    context.set_default_timeout(90_000)
    page = context.new_page()
    faults = []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
    page.on("request", lambda call: stack.url in call.url or faults.append(call.url))

    def visit(path, token=stack.token):
        page.goto(f"{stack.url}{path}#token={token}")
        return page

    yield visit
    context.close()
    assert faults == []


def test_the_fleet_is_live_and_recovers_when_the_api_restarts(stack, gateway, visit):
    fleet, agent = unique("fleet"), gateway(extra=QUICK_UPLINK)
    prompt, late, silent = f"{fleet}-prompt", f"{fleet}-late", f"{fleet}{MARKUP}"
    page = visit(f"/?q={fleet}&{VIEW}")
    connection = page.get_by_label("Connection")
    expect(connection).to_have_text("Connected")
    assert stack.token not in page.url

    def row(vehicle):
        return page.get_by_role("row").filter(has_text=vehicle)

    def report(step):
        readings = [at_step(prompt, step), at_step(late, 0, seconds=-8, north=0.001)]
        return agent.post("ford", readings).status == 202

    def seen_at(step):
        return report(step) and on_map(page, "good")

    start = wait_until(lambda: seen_at(0))
    wait_until(lambda: (seen_at(10) or 0) > start + 50)
    wait_until(lambda: report(10) and "live" in row(prompt).inner_text())
    wait_until(lambda: report(10) and "delayed" in row(late).inner_text())
    wait_until(lambda: report(10) and on_map(page, "warn"))

    agent.post(
        "ford",
        [
            at_step(silent, 0, i - 10, -0.001, speedMph=mph)
            for i, mph in enumerate([50, 50, 51, 37, 22, 8, 0, 0, 0])
        ],
    )
    brake = page.get_by_role("link").filter(has_text="Hard brake").filter(has_text=silent)
    expect(brake).to_be_visible()

    with stack.down("api"):
        expect(connection).to_contain_text("Reconnecting")
        stack.sql("UPDATE vehicles SET received_at = '2020-01-01' WHERE vehicle_id = %s", [silent])
    expect(connection).to_have_text("Connected")
    expect(row(silent)).to_contain_text("stale")
    wait_until(lambda: (seen_at(0) or start + 99) < start + 10)

    brake.click()
    expect(page.get_by_role("heading", level=1)).to_have_text(silent)
    expect(page.get_by_role("figure", name="Speed")).to_contain_text("0 km/h")
    page.go_back()
    row(late).press("Enter")
    page.reload()
    expect(page.get_by_role("complementary", name=late)).to_contain_text("Speed")


def test_a_drawn_fence_raises_an_exit_and_can_be_changed_and_deleted(stack, gateway, visit):
    van, name, agent = unique("van"), unique("yard") + MARKUP, gateway()
    page = visit(f"/geofences?{VIEW}")

    def corners():
        return stack.value(
            "SELECT geometry #> '{coordinates,0}' FROM api.geofences WHERE name = %s", [name]
        )

    page.get_by_role("button", name="Draw an area").click()
    expect(page.get_by_text("Click the map at each corner")).to_be_visible()
    box = page.locator(".map canvas").bounding_box()
    for x, y in [(-100, -100), (100, -100), (100, 100), (-100, 100)]:
        page.mouse.click(box["x"] + box["width"] / 2 + x, box["y"] + box["height"] / 2 + y)
    page.get_by_label("Name").fill(name)
    page.get_by_label("Vehicles").fill(van)
    page.get_by_role("button", name="Save").click()
    assert len(wait_until(corners)) == 5

    agent.post("ford", [at_step(van, step, seconds=step + 1) for step in range(60)])
    expect(
        page.get_by_role("link").filter(has_text="Left a geofence").filter(has_text=van)
    ).to_contain_text(name)

    page.get_by_role("row").filter(has_text=name).click()
    page.get_by_role("button", name="Corner 1", exact=True).press("Delete")
    page.get_by_role("button", name="Save").click()
    wait_until(lambda: len(corners()) == 4)

    page.get_by_role("row").filter(has_text=name).click()
    page.get_by_role("button", name="Delete").click()
    page.get_by_role("button", name="Really delete").click()
    wait_until(lambda: corners() is None)


def late_bus(measured_at):
    feed = gtfs_realtime_pb2.FeedMessage()
    feed.header.gtfs_realtime_version = "2.0"
    feed.header.timestamp = measured_at
    update = feed.entity.add(id="update").trip_update
    call = update.stop_time_update.add(stop_id="market", stop_sequence=5)
    call.arrival.time, call.arrival.delay = measured_at + 60, 400
    bus = feed.entity.add(id="position").vehicle
    bus.position.latitude, bus.position.longitude = LATITUDE, LONGITUDE
    bus.timestamp = measured_at
    for part in (update, bus):
        part.trip.trip_id, part.trip.route_id, part.vehicle.id = "trip", "L12", "bus"
    return feed.SerializeToString()


def test_delays_are_on_the_transit_map_and_old_ones_say_so(stack, gateway, visit):
    source = unique("buses")
    agent = gateway([{"name": source, "format": "gtfs-rt", "listen": True}], feeds=source)
    agent.post(source, late_bus(int(time.time()) - 7200))
    page = visit(f"/transit?source={source}&{VIEW}")
    expect(page.get_by_role("heading", level=1)).to_have_text(source)
    expect(page.get_by_text(re.compile("old data: 2 h"))).to_be_visible()
    assert on_map(page, "bad") is None

    wait_until(lambda: agent.post(source, late_bus(int(time.time()))) and on_map(page, "bad"))
    line = page.get_by_role("row").filter(has_text="L12")
    expect(line).to_contain_text("+6:40")
    line.click()
    expect(page.get_by_role("region", name="Line L12")).to_contain_text("Mean +6:40")


def test_operations_shows_a_gateway_its_ledger_and_its_dead_letter(stack, gateway, visit):
    agent = gateway()
    agent.post("ford", [ford_payload(unique("van")), {"note": MARKUP}])
    reader = (stack.folder / "secrets" / "read-token").read_text().strip()
    page = visit(f"/operations?q={agent.name}&gateway={agent.name}", reader)
    expect(page.get_by_role("table", name="Gateways")).to_contain_text("online")
    expect(
        page.get_by_role("table", name="Ledger").get_by_role("cell", name="2", exact=True)
    ).to_have_count(2)
    expect(page.get_by_role("table", name="Topics")).to_contain_text("waybill.telemetry")
    page.get_by_role("table", name="Dead letters").get_by_role("cell").first.click()
    expect(page.get_by_role("dialog")).to_contain_text(MARKUP)
    expect(page.get_by_role("button", name="Replay")).to_have_count(0)


@pytest.mark.slow
def test_a_dead_letter_is_replayed_once_its_cause_is_mended(stack, gateway, visit):
    stranger, agent = unique("van"), gateway(vehicles="another")
    agent.post("ford", ford_payload(stranger))
    page = visit(f"/operations?gateway={agent.name}")
    page.get_by_role("table", name="Dead letters").get_by_role("cell").first.click()
    letter = page.get_by_role("dialog")
    letter.get_by_role("button", name="Replay").click()
    expect(letter.get_by_role("alert")).to_contain_text("still fails")

    stack.waybill("gateway", "set", agent.name, "--vehicles", stranger)
    letter.get_by_role("button", name="Replay").click()
    expect(letter).to_contain_text("Replayed")
    stack.readings(stranger, 1)
    page.keyboard.press("Escape")
    expect(page.get_by_text("No dead letters")).to_be_visible()


@pytest.mark.slow
def test_a_wrong_token_is_asked_for_again(stack, visit):
    page = visit("/operations", "not-the-token")
    expect(page.get_by_role("alert")).to_contain_text("did not accept")
    page.get_by_label("Token").fill(stack.token)
    page.keyboard.press("Enter")
    expect(page.get_by_label("Connection")).to_have_text("Connected")
    page.get_by_role("button", name="Sign out").click()
    page.reload()
    expect(page.get_by_label("Token")).to_be_visible()


class StyleHandler(BaseHTTPRequestHandler):
    """Serves a map that is all in the theme's red, until it is told to fail."""

    def do_GET(self):
        paint = {"background-color": "#cb3a31"}
        layers = [{"id": "red", "type": "background", "paint": paint}]
        self.send_response(503 if self.server.failing else 200)
        self.send_header("Access-Control-Allow-Origin", "*")
        self.end_headers()
        if not self.server.failing:
            self.wfile.write(json.dumps({"version": 8, "sources": {}, "layers": layers}).encode())


@pytest.mark.slow
def test_a_configured_map_is_used_and_the_bundled_one_stands_in_for_it(stack, browser, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), StyleHandler) as host, ExitStack() as cleanup:
        host.failing = False
        Thread(target=host.serve_forever, daemon=True).start()
        cleanup.callback(host.shutdown)

        style = f"http://127.0.0.1:{host.server_port}/style.json"
        address = cleanup.enter_context(second_api(stack, tmp_path, map_style=style))

        page = cleanup.enter_context(browser.new_page(viewport={"width": 390, "height": 800}))
        page.goto(f"http://{address}/geofences?{VIEW}#token={stack.token}")
        wait_until(lambda: on_map(page, "bad"))
        host.failing = True
        page.reload()
        expect(page.get_by_role("link", name="Natural Earth")).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == 390, "it fits a phone"

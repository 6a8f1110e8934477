"""The live stream: a snapshot, then changes."""

import json
from datetime import timedelta

import psycopg

from harness import ford_payload, unique, wait_until
from harness.stream import LiveStream


def add_event(db, vehicle, details="{}"):
    db(
        "INSERT INTO events "
        "(id, vehicle_id, source, type, subject, started_at, raised_at, details) "
        "VALUES (gen_random_uuid(), %s, 'test', 'idling', '', '2001-01-01', now(), %s)",
        [vehicle, details],
    )


def test_a_snapshot_is_followed_by_changes_which_resume_after_a_drop(stack, gateway):
    van, agent = unique("van"), gateway()
    agent.post("ford", ford_payload(van, 0, fuelLevelPct=50))
    stack.readings(van, 1)
    with LiveStream(stack) as stream:
        snapshot = stream.next()
    assert snapshot.event == "snapshot"
    assert [v["fuel_pct"] for v in snapshot.data["vehicles"] if v["vehicle_id"] == van] == [50]

    agent.post("ford", ford_payload(van, 1, fuelLevelPct=49))
    stack.readings(van, 2)
    with LiveStream(stack, snapshot.id) as stream:
        change = stream.until("vehicles", vehicle_id=van, fuel_pct=49)
    assert "speed_kph" not in change, "a change has only what differs"

    with LiveStream(stack, "from-another-process") as stream:
        assert stream.next().event == "snapshot"


def test_a_vehicle_that_turns_stale_commits_out_of_turn_or_is_deleted_is_sent(stack):
    quiet, late, prompt = vans = [unique("van") for _ in range(3)]
    add = "INSERT INTO vehicles SELECT %s, 'test', now(), now() - stale_after + %s FROM freshness"
    with LiveStream(stack) as stream, psycopg.connect(stack.db_url) as slow:
        stream.next()
        stack.sql(add, [quiet, timedelta(seconds=2)])
        stream.until("vehicles", vehicle_id=quiet, freshness="stale")
        slow.execute(add, [late, timedelta(hours=1)])
        stack.sql(add, [prompt, timedelta(hours=1)])
        stream.until("vehicles", vehicle_id=prompt)
        slow.commit()
        stream.until("vehicles", vehicle_id=late)
        stack.sql("DELETE FROM vehicles WHERE vehicle_id = ANY (%s)", [vans])
        wait_until(lambda: set(vans) <= set(stream.next().data["removed_vehicles"]))


def test_an_event_that_commits_out_of_turn_is_sent_and_so_is_its_withdrawal(stack):
    first, second = unique("van"), unique("van")
    with LiveStream(stack) as stream, psycopg.connect(stack.db_url) as slow:
        stream.next()
        add_event(slow.execute, first)
        add_event(stack.sql, second)
        stream.until("events", vehicle_id=second)
        slow.commit()
        event = stream.until("events", vehicle_id=first)
        stack.sql(
            "UPDATE events SET withdrawn = true, revision = DEFAULT WHERE vehicle_id IN (%s, %s)",
            [first, second],
        )
        wait_until(lambda: event["id"] in stream.next().data["removed_events"])


def test_a_client_that_does_not_read_holds_up_nobody_and_then_catches_up(stack):
    van, last = unique("van"), unique("van")
    try:
        with LiveStream(stack) as stuck, LiveStream(stack) as keen:
            passed_over = stack.metric("api", "waybill_api_stream_passed_over_total")
            # More than the sockets between them can hold.
            add_event(stack.sql, van, json.dumps({"padding": "x" * 20_000_000}))
            keen.until("events", vehicle_id=van)
            add_event(stack.sql, last)
            keen.until("events", vehicle_id=last)
            assert stack.metric("api", "waybill_api_stream_passed_over_total") > passed_over
            stuck.until("events", vehicle_id=last)
    finally:
        stack.sql("DELETE FROM events WHERE vehicle_id IN (%s, %s)", [van, last])
    wait_until(lambda: stack.metric("api", "waybill_api_stream_clients") == 0)

"""What is kept beside the history, or read in stretches, agrees with reading all of it."""

import json
import random

import psycopg
import pytest

from harness import ROOT, unique

MIGRATIONS = sorted((ROOT / "cloud" / "migrations").glob("*.sql"))
VIEWS = ["ledger", "gateways", "line_status"]
RUN = """
INSERT INTO ledger AS l (gateway_id, run, closed_at, first_seen_at, last_seen_at, last_roll_call_at,
                         accepted, delivered, buffered, evicted, unaccounted)
VALUES (%s, %s, %s, to_timestamp(%s), to_timestamp(%s), to_timestamp(%s), %s, %s, %s, %s, %s)
ON CONFLICT (gateway_id, run) DO UPDATE
SET (closed_at, last_seen_at, accepted, delivered, buffered, evicted, unaccounted) =
    (excluded.closed_at, excluded.last_seen_at, excluded.accepted, excluded.delivered,
     excluded.buffered, excluded.evicted, excluded.unaccounted)"""
STATUS = """
INSERT INTO line_statuses (source, line_id, accepted_at, severity)
VALUES (%s, %s, to_timestamp(%s), %s) ON CONFLICT DO NOTHING"""


@pytest.fixture
def database(stack):
    """Makes a database with no more than the migrations that sort before a name."""
    made = {}

    def make(before):
        name = unique("scratch")
        stack.sql(f'CREATE DATABASE "{name}"')
        db = made[name] = psycopg.connect(stack.db_url, dbname=name, autocommit=True)
        db.execute("SET synchronous_commit = off")
        for file in MIGRATIONS:
            if file.name < before:
                db.execute(file.read_text())
        db.execute(
            "INSERT INTO gateways SELECT n, '{}', '{}', 'epoch' FROM generate_series(0, 4) n"
        )
        return db

    yield make
    for name, db in made.items():
        db.close()
        stack.sql(f'DROP DATABASE "{name}" WITH (FORCE)')


def change_at_random(chance, *databases):
    for _ in range(100):
        gateway, run, first = str(chance.randrange(4)), chance.randrange(20), chance.randrange(20)
        last = first + chance.randrange(3)
        parts = [chance.randrange(9), *(chance.choice([0, 0, 0, 0, 3]) for _ in range(3))]
        times = first, last, chance.choice([last, None])
        row = [gateway, run, chance.choice([None, 1, 1]), *times, sum(parts), *parts]
        status = [gateway, chance.choice("AB"), chance.randrange(40), chance.randrange(3)]
        forgotten = [gateway, chance.randrange(100)]
        for db in databases:
            db.execute(RUN, row)
            db.execute(STATUS, status)
            db.execute("DELETE FROM ledger WHERE gateway_id = %s AND run = %s", forgotten)


def views(db):
    query = "SELECT to_jsonb(v) FROM api.{} v ORDER BY 1"
    return {view: db.execute(query.format(view)).fetchall() for view in VIEWS}


def test_kept_totals_and_latest_polls_equal_those_of_the_whole_history(database):
    chance = random.Random(1)
    plain, upgraded = database("0007"), database("0007")
    change_at_random(chance, plain, upgraded)
    for file in MIGRATIONS:
        if file.name >= "0007":
            upgraded.execute(file.read_text())
    for _ in range(3):
        assert views(upgraded) == views(plain)
        change_at_random(chance, plain, upgraded)
    assert {bool(run["unknown_after"]) for (run,) in views(upgraded)["ledger"]} == {True, False}
    assert upgraded.execute("SELECT sum(records) FROM settled_records").fetchone()[0] > 0


def test_dlq_list_finds_letters_that_lie_far_apart(stack):
    name = unique("gateway")
    stack.sql(
        "INSERT INTO dead_letters (identity, kind, gateway_id, reason, payload, received_at) "
        "SELECT %(name)s || n, 'message', %(name)s, "
        "CASE WHEN n IN (1, 2, 4500) THEN %(name)s || ' ' || n ELSE 'common' END, '', now() "
        "FROM generate_series(1, 4600) n",
        {"name": name},
    )

    def reasons(*filters):
        lines = stack.waybill("dlq", "list", "--json", *filters).stdout.splitlines()
        return [json.loads(line)["reason"] for line in lines]

    try:
        assert reasons("--reason", name) == [f"{name} {n}" for n in (1, 2, 4500)]
        assert len(reasons("--gateway", name)) == 4600
    finally:
        stack.sql("DELETE FROM dead_letters WHERE gateway_id = %s", [name])

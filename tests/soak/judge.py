"""Compares what a run stored with what was sent, and looks for anything that kept growing."""

import json

from harness import Stack
from harness.truth import tally_stored
from soak.charts import draw
from soak.drive import KILLING_SHARE, SERVERS

SHORTEST_FOR_TRENDS_S = 1800
# What may be added to a quarter more than before. A leak of 4 bytes a message is 36 MB an hour.
ALLOWANCES = {"memory_mb": 16, "open_files": 2, "buffer_mb": 16}


def differences(wanted, found):
    keys = sorted(wanted.keys() | found.keys())
    return [(k, wanted.get(k), found.get(k)) for k in keys if wanted.get(k) != found.get(k)]


def check_rows(stack, fleet, transit):
    """Yields each claim, and the evidence against it."""
    readings = sum(sums["count"] for sums in fleet["vehicles"].values())
    stored = tally_stored(stack, fleet["vehicles"])
    yield f"{readings:,} readings, by vehicle", differences(fleet["vehicles"], stored)

    rows = stack.sql(
        "SELECT date_part('epoch', measured_at)::bigint::text AS at, count(*) FROM api.readings"
        " WHERE source = 'vehicle-positions' GROUP BY measured_at"
    )
    stored = {row["at"]: row["count"] for row in rows}
    positions = sum(transit["positions"].values())
    yield f"{positions:,} transit positions, by instant", differences(transit["positions"], stored)

    rows = stack.sql(
        "SELECT date_part('epoch', window_start)::bigint || ' ' || dimension_id AS key,"
        " ARRAY[count, (mean_s * count)::int, max_s] AS figures FROM api.delay_windows"
        " WHERE dimension = 'line' AND count > 0 AND dimension_id = ANY(%s)",
        [list({key.split()[1] for key in transit["windows"]})],
    )
    stored = {row["key"]: row["figures"] for row in rows}
    yield f"{len(transit['windows']):,} delay windows", differences(transit["windows"], stored)

    # A sender whose agent died before it answered sends again, so a reject can come twice.
    rows = stack.sql(
        "SELECT DISTINCT source = ANY(%s) AS fleet, payload FROM api.dead_letters",
        [["ford", "toyota", "bmw"]],
    )
    stored = {row["payload"].decode().strip() for row in rows if row["fleet"]}
    wrong = sorted(stored ^ {payload.strip() for payload in fleet["broken"]})
    yield f"{len(fleet['broken']):,} broken payloads as dead letters", wrong
    letters = sum(not row["fleet"] for row in rows)
    yield (
        f"{transit['broken']} broken feed messages too",
        [letters] * (letters != transit["broken"]),
    )

    audit = stack.audit()
    is_even = audit["passed"] and audit["accepted"] == audit["delivered"] > readings + positions
    is_even = is_even and not audit["unknown_runs"]
    yield f"the audit: all {audit['accepted']:,} records delivered", [] if is_even else [audit]


def check_trends(samples, seconds):
    """A busy machine makes peaks, but only a leak or a standing backlog lifts the troughs."""
    middle = [s for s in samples if KILLING_SHARE < s["at"] / seconds < 0.7]
    end = [s for s in samples if s["at"] / seconds > 0.85]

    def values(part, measure, name):
        return [sample[measure][name] for sample in part if name in sample[measure]]

    for name in ["fleet", "transit"]:
        least = min(values(end, "lag_s", name))
        yield f"the {name} lag still comes down, to {least:.1f} s", [least] * (least > 30)
    for measure, allowance in ALLOWANCES.items():
        grown = []
        for name in {name for sample in end for name in sample[measure]} - set(SERVERS):
            before, after = max(values(middle, measure, name)), min(values(end, measure, name))
            if after > before * 1.25 + allowance:
                grown.append((name, before, after))
        yield f"{measure} of Waybill's programs stays bounded", grown


def judge(folder):
    truth = json.loads((folder / "truth.json").read_text())
    samples, faults = (
        [json.loads(line) for line in (folder / name).read_text().splitlines()]
        for name in ["samples.jsonl", "faults.jsonl"]
    )
    draw(samples, faults, folder / "charts.png")
    seconds, fleet, transit = truth["seconds"], truth["fleet"], truth["transit"]
    messages = transit["entities"] + sum(sums["count"] for sums in fleet["vehicles"].values())
    print(f"{seconds} s, {messages:,} messages ({messages / seconds:,.0f}/s), {len(faults)} faults")

    with Stack(folder / "cloud") as stack:
        checks = list(check_rows(stack, fleet, transit))
    if seconds >= SHORTEST_FOR_TRENDS_S:
        checks += check_trends(samples, seconds)
    else:
        print("The run was too short to show trends.")
    for claim, against in checks:
        print(
            f"FAILED  {claim}: {len(against)}, such as {against[:3]}"
            if against
            else f"ok      {claim}"
        )
    print(f"Charts: {folder / 'charts.png'}")
    return not any(against for _, against in checks)

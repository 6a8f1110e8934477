"""Compares stored readings with the `--truth` of `waybill-sim fleet`, by counts and sums."""

import json
from collections import defaultdict
from datetime import datetime

# Each is summed in whole steps of its resolution.
SIGNALS = {"speed_kph": 100, "latitude": 10**7, "longitude": 10**7, "fuel_pct": 100}


def tally_fleet(path):
    """`path` may be a pipe, so that a long drive takes no disk."""
    vehicles = defaultdict(lambda: dict.fromkeys(["count", "seconds", *SIGNALS], 0))
    broken = set()
    with path.open() as lines:
        for fact in map(json.loads, lines):
            if fact["kind"] == "reading":
                sums = vehicles[fact["vehicle_id"]]
                sums["count"] += 1
                sums["seconds"] += int(datetime.fromisoformat(fact["measured_at"]).timestamp())
                for signal, steps in SIGNALS.items():
                    sums[signal] += round(fact.get(signal, 0) * steps)
            elif fact["kind"] == "broken":
                broken.add(fact["payload"])
    return {"vehicles": dict(vehicles), "broken": sorted(broken)}


def tally_stored(stack, vehicles):
    """The same as the `vehicles` of `tally_fleet`, from the database."""
    sums = "".join(
        f", coalesce(sum(({signal} * {steps})::bigint), 0)::bigint AS {signal}"
        for signal, steps in SIGNALS.items()
    )
    rows = stack.sql(
        "SELECT vehicle_id, count(*),"
        f" sum(date_part('epoch', measured_at)::bigint)::bigint AS seconds {sums}"
        " FROM api.readings WHERE vehicle_id = ANY(%s) GROUP BY vehicle_id",
        [list(vehicles)],
    )
    return {row.pop("vehicle_id"): row for row in rows}

import json
import sys
from dataclasses import asdict
from pathlib import Path

import duckdb

from .build import build
from .job import BuildError, Job, Outcome, say
from .lineage import Lineage


def report(outcome: Outcome) -> None:
    failed = [check for check in outcome.checks if check.failures]
    for check in failed:
        say(f"FAILED {check.name} of {check.subject}, in {check.failures} rows: {check.detail}")
    if outcome.checks:
        say(f"{len(outcome.checks) - len(failed)} of {len(outcome.checks)} checks passed")
    if outcome.error:
        say(f"error: {outcome.error}")
    for mart in outcome.marts:
        say(f"published {mart.name}: {mart.row_count} rows")
    if failed and not outcome.marts:
        say("the marts stay as they were; mend the data or the setting, or build with --accept")


def main() -> int:
    job = Job.take_from_environment()
    outcome = Outcome()
    lineage = Lineage(job)
    lineage.started()
    try:
        build(job, outcome, lineage)
    except (BuildError, duckdb.Error, OSError) as error:
        outcome.error = str(error)
    Path(job.result_file).write_text(json.dumps(asdict(outcome)))
    lineage.ended(outcome.error or (None if outcome.marts else "a quality check failed"))
    report(outcome)
    return 0 if outcome.marts and not outcome.error else 1


if __name__ == "__main__":
    sys.exit(main())

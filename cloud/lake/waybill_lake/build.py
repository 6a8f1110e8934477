"""The steps of a build. The caller holds the lake's lock."""

from datetime import UTC, datetime

from .database import connect
from .job import BuildError, Check, Job, Outcome, say
from .landing import Landing
from .lineage import Lineage
from .models import EXAMPLES, Models, project_hash
from .publishing import publish
from .state import State


def build(job: Job, outcome: Outcome, lineage: Lineage) -> None:
    """Fills in `outcome` as it goes."""
    state = State.load(job.root)
    landing = Landing(job, state, outcome)
    listed_at = datetime.now(UTC)
    landing.land(landing.list_new_objects())
    lineage.landed(listed_at, sorted({folder.partition("/")[0] for folder in state.pending}))

    if job.full_refresh or state.project != project_hash() or not job.warehouse.exists():
        state.modelled, state.project = 0, project_hash()
    state.take_number(job.root)
    if not state.modelled:
        for suffix in (".duckdb.wal", ".duckdb"):
            job.warehouse.with_suffix(suffix).unlink(missing_ok=True)

    with connect(job.warehouse, job) as database:
        models = Models(job, state, database)
        run_models(models, lineage)
        state.modelled, state.pending = state.build, []
        state.save(job.root)

        since = datetime.now(UTC)
        outcome.checks = models.check(listed_at)
        lineage.checked(since, outcome.checks)
        unreadable = landing.unreadable
        detail = "; ".join(f"{name} cannot be read" for name in unreadable[:EXAMPLES])
        outcome.checks.append(Check("objects_readable", "archive", len(unreadable), detail or None))
        database.execute("checkpoint")
        if any(check.failures for check in outcome.checks):
            if not job.accept:
                return
            state.accepted = state.build
            state.accepted_objects += unreadable

        since = datetime.now(UTC)
        marts = [node for node in models.manifest.nodes.values() if "filed_by" in node.config.meta]
        outcome.marts = publish(job, database, marts, state.build)
    state.published = state.build
    state.save(job.root)
    for mart in outcome.marts:
        lineage.published(since, mart)


def run_models(models: Models, lineage: Lineage) -> None:
    results = [result for result in models.run() if result.status != "skipped"]
    for result in results:
        lineage.modelled(result, models.manifest)
    if errors := [result.message for result in results if result.status != "success"]:
        raise BuildError("\n".join(errors))
    say(f"ran {len(results)} models")

"""Runs the dbt project: its models, and then its checks."""

import hashlib
import os
from datetime import datetime
from typing import Any

from dbt.cli.main import dbtRunner

from .database import Database, column, parquet_files
from .job import PROJECT, BuildError, Check, Job
from .kinds import kinds
from .state import State

EXAMPLES = 3


def project_hash() -> str:
    files = sorted(file for file in PROJECT.rglob("*") if file.suffix in (".sql", ".yml"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


class Models:
    """The project, on the warehouse that `database` has open."""

    def __init__(self, job: Job, state: State, database: Database) -> None:
        self.job = job
        self.state = state
        self.database = database
        # Settings meant for the user's own dbt projects must not reach this one.
        for name in [name for name in os.environ if name.startswith("DBT_")]:
            del os.environ[name]
        os.environ |= {"DO_NOT_TRACK": "1", "WAYBILL_WAREHOUSE": str(job.warehouse)}
        self.manifest: Any = None
        self.manifest = self._dbt("parse")

    def run(self) -> list[Any]:
        """Runs the models that have new input. Returns dbt's result for each."""
        if not self.state.modelled:
            self._show_raw({kind.table: self._all_hours(kind.table) for kind in kinds()})
            return list(self._dbt("run"))
        hours: dict[str, list[str]] = {}
        for folder in self.state.pending:
            hours.setdefault(folder.partition("/")[0], []).append(f"{folder}/*.parquet")
        if not hours:
            return []
        self._show_raw(hours)
        return list(self._dbt("run", "--select", *(f"source:raw.{table}+" for table in hours)))

    def check(self, listed_at: datetime) -> list[Check]:
        self._store_settings(listed_at)
        return [self._describe(result) for result in self._dbt("test")]

    def _dbt(self, *arguments: str) -> Any:
        for name in ("build", "modelled", "published", "accepted"):
            os.environ[f"WAYBILL_LAKE_{name.upper()}"] = str(getattr(self.state, name))
        options = {
            "--project-dir": PROJECT,
            "--profiles-dir": PROJECT,
            "--target-path": self.job.work / "dbt",
            "--log-path": self.job.work / "dbt",
            "--log-level": "none",
            "--log-level-file": "info",
        }
        words = [str(word) for option in options.items() for word in option]
        done = dbtRunner(self.manifest).invoke([*arguments, *words, "--no-write-json"])
        if done.exception:
            raise BuildError(f"dbt {arguments[0]}: {done.exception}")
        return done.result

    def _all_hours(self, table: str) -> list[str]:
        pattern = f"{table}/*/*/*.parquet"
        return [pattern] if any(self.job.raw.glob(pattern)) else []

    def _show_raw(self, patterns: dict[str, list[str]]) -> None:
        self.database.execute("create schema if not exists pending")
        for kind in kinds():
            # The empty query supplies any column that older files lack.
            query = kind.no_rows()
            if files := patterns.get(kind.table):
                query += f" union all by name from {parquet_files(self.job.raw, files)}"
            self.database.execute(f"create or replace view pending.{kind.table} as {query}")

    def _store_settings(self, listed_at: datetime) -> None:
        job = self.job
        lines = [[line.lower() for line in accepted] for accepted in job.lines.values()]
        tables: dict[str, tuple[str, list[object]]] = {
            "limits": (
                "?::timestamptz as listed_at, ?::bigint as max_wait_s,"
                " ?::bigint as feed_freshness_s",
                [listed_at.isoformat(), job.max_wait_s, job.feed_freshness_s],
            ),
            "modes": ("lower(unnest(?::varchar[])) as mode", [job.modes]),
            "lines": (
                "unnest(?::varchar[]) as scope, unnest(?::varchar[][]) as accepted",
                [list(job.lines), lines],
            ),
            "freshness": (
                "unnest(?::varchar[]) as name, unnest(?::bigint[]) as limit_s",
                [list(job.freshness_s), list(job.freshness_s.values())],
            ),
        }
        self.database.execute("create schema if not exists settings")
        for name, (columns, values) in tables.items():
            query = f"create or replace table settings.{name} as select {columns}"
            self.database.execute(query, values)

    def _describe(self, result: Any) -> Check:
        name = result.node.test_metadata.name
        subject = self.manifest.nodes[result.node.attached_node].name
        if result.status == "error":
            raise BuildError(f"the check {name} of {subject} could not run: {result.message}")
        if not result.failures:
            return Check(name, subject, 0, None)
        query = f"select distinct problem from ({result.node.compiled_code}) order by 1"
        examples = column(self.database, f"{query} limit {EXAMPLES}")
        return Check(name, subject, result.failures, "; ".join(examples))

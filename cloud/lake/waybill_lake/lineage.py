"""OpenLineage events: a run for the build, and within it one for each landing, model and mart."""

import json
import uuid
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import requests

from .job import Check, Job, Mart, say

SPEC = "https://openlineage.io/spec"
FACET_VERSIONS = {
    "ErrorMessageRunFacet": "1-0-1",
    "ParentRunFacet": "1-1-0",
    "SchemaDatasetFacet": "1-2-0",
    "OwnershipDatasetFacet": "1-0-1",
    "DataQualityAssertionsDatasetFacet": "1-1-0",
}
LARGEST_FILE = 64 << 20

Json = dict[str, Any]


class Lineage:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.producer = f"urn:waybill:{job.version}"
        self.url = job.lineage_url
        self.build = {"namespace": job.lineage_namespace, "name": "lake.build"}
        self.file = Path(job.lineage_file)
        self.file.parent.mkdir(parents=True, exist_ok=True)
        if self.file.is_file() and self.file.stat().st_size > LARGEST_FILE:
            self.file.replace(f"{self.file}.1")

    def started(self) -> None:
        self._emit("START", datetime.now(UTC), {"runId": self.job.run_id}, self.build)

    def ended(self, error: str | None) -> None:
        run = {"runId": self.job.run_id, "facets": self._error(error)}
        self._emit("FAIL" if error else "COMPLETE", datetime.now(UTC), run, self.build)

    def landed(self, since: datetime, tables: Sequence[str]) -> None:
        scheme, _, rest = self.job.archive.partition("://")
        bucket, _, prefix = rest.partition("/")
        archive = self._folder(self.job.archive)
        if rest:
            archive = {"namespace": f"{scheme}://{bucket}", "name": prefix or "/"}
        self._step("land", since, [archive], [self._folder(self.job.raw / t) for t in tables])

    def modelled(self, result: Any, manifest: Any) -> None:
        node = result.node
        inputs = [
            self._folder(self.job.raw / manifest.sources[parent].name)
            if parent in manifest.sources
            else self._table(manifest.nodes[parent].name)
            for parent in node.depends_on.nodes
        ]
        output = self._table(node.name)
        if fields := [{"name": c.name, "type": c.data_type} for c in node.columns.values()]:
            output["facets"] = {"schema": self._facet("SchemaDatasetFacet", fields=fields)}
        times = [
            t.replace(tzinfo=UTC) for s in result.timing for t in (s.started_at, s.completed_at)
        ]
        since, until = (min(times), max(times)) if times else (datetime.now(UTC), None)
        error = result.message if result.status == "error" else None
        self._step(node.name, since, inputs, [output], error, until)

    def checked(self, since: datetime, checks: Sequence[Check]) -> None:
        inputs = []
        for subject in sorted({check.subject for check in checks}):
            assertions = [
                {"assertion": check.name, "success": not check.failures}
                for check in checks
                if check.subject == subject
            ]
            facet = self._facet("DataQualityAssertionsDatasetFacet", assertions=assertions)
            inputs.append(self._table(subject) | {"inputFacets": {"dataQualityAssertions": facet}})
        problems = "; ".join(check.detail for check in checks if check.detail)
        self._step("check", since, inputs, [], problems or None)

    def published(self, since: datetime, mart: Mart) -> None:
        ownership = self._facet("OwnershipDatasetFacet", owners=[{"name": mart.owner}])
        output = self._folder(self.job.root / "marts" / mart.name)
        output["facets"] = {"ownership": ownership}
        self._step(f"publish.{mart.name}", since, [self._table(mart.name)], [output])

    def _folder(self, path: Path | str) -> Json:
        return {"namespace": "file", "name": str(path)}

    def _table(self, name: str) -> Json:
        return {"namespace": f"duckdb://{self.job.warehouse}", "name": f"warehouse.main.{name}"}

    def _facet(self, kind: str, **fields: object) -> Json:
        schema = f"{SPEC}/facets/{FACET_VERSIONS[kind]}/{kind}.json#/$defs/{kind}"
        return {"_producer": self.producer, "_schemaURL": schema} | fields

    def _error(self, error: str | None) -> Json:
        facet = self._facet("ErrorMessageRunFacet", message=error, programmingLanguage="python")
        return {"errorMessage": facet} if error else {}

    def _step(
        self,
        name: str,
        since: datetime,
        inputs: list[Json],
        outputs: list[Json],
        error: str | None = None,
        until: datetime | None = None,
    ) -> None:
        parent = self._facet("ParentRunFacet", run={"runId": self.job.run_id}, job=self.build)
        run = {"runId": str(uuid.uuid4()), "facets": {"parent": parent}}
        job = self.build | {"name": f"lake.{name}"}
        self._emit("START", since, run, job)
        run["facets"] = {"parent": parent} | self._error(error)
        end = "FAIL" if error else "COMPLETE"
        self._emit(end, until or datetime.now(UTC), run, job, inputs=inputs, outputs=outputs)

    def _emit(self, kind: str, time: datetime, run: Json, job: Json, **datasets: object) -> None:
        event = {
            "eventType": kind,
            "eventTime": time.isoformat(),
            "producer": self.producer,
            "schemaURL": f"{SPEC}/2-0-2/OpenLineage.json#/$defs/RunEvent",
            "run": run,
            "job": job,
        } | datasets
        with self.file.open("a") as file:
            file.write(json.dumps(event) + "\n")
        if self.url:
            self._send(event)

    def _send(self, event: Json) -> None:
        token = self.job.lineage_token
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        try:
            reply = requests.post(
                self.url, json=event, headers=headers, timeout=10, allow_redirects=False
            )
            problem = f"status {reply.status_code}" if reply.status_code >= 300 else None
        except requests.RequestException as error:
            # Its message would quote the URL or the token.
            problem = type(error).__name__
        if problem:
            say(f"lake.lineage.url: {problem}; this build's events are in {self.file} only")
            self.url = ""

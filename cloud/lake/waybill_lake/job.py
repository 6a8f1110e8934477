"""What `waybill lake build` asks for, and what it is told."""

import json
import os
import sys
from dataclasses import dataclass, field
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[1] / "dbt"


class BuildError(Exception):
    """Why a build cannot go on, in words for its user."""


@dataclass(frozen=True)
class Job:
    """As written by describe_job in command.cpp."""

    run_id: str
    version: str
    program: str
    config: str
    archive: str
    folder: str
    result_file: str
    full_refresh: bool
    accept: bool
    memory_bytes: int
    max_wait_s: int
    modes: list[str]
    lines: dict[str, list[str]]
    feed_freshness_s: int | None
    freshness_s: dict[str, int | None]
    owners: dict[str, str]
    lineage_file: str
    lineage_namespace: str
    lineage_url: str
    lineage_token: str = field(repr=False)

    @staticmethod
    def take_from_environment() -> "Job":
        return Job(**json.loads(os.environ.pop("WAYBILL_LAKE_JOB")))

    @property
    def root(self) -> Path:
        return Path(self.folder)

    @property
    def raw(self) -> Path:
        return self.root / "raw"

    @property
    def work(self) -> Path:
        return self.root / "work"

    @property
    def warehouse(self) -> Path:
        return self.work / "warehouse.duckdb"


@dataclass(frozen=True)
class Check:
    name: str
    subject: str
    failures: int
    detail: str | None


@dataclass(frozen=True)
class Mart:
    name: str
    owner: str
    freshness_minutes: int
    row_count: int


@dataclass
class Outcome:
    """As read by finish_lake_run in the migrations. Only a build that published has marts."""

    objects: int = 0
    records: int = 0
    checks: list[Check] = field(default_factory=list)
    marts: list[Mart] = field(default_factory=list)
    error: str | None = None


def say(message: str) -> None:
    print(f"lake: {message}", file=sys.stderr, flush=True)

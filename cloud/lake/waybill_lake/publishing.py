"""Gives readers a new set of marts, all at once.

A release is a folder with one Parquet file for each mart and day. It shares the files of unchanged
days with the release before it, by hard links. The link marts/ leads to the current one.
"""

import json
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from . import durable
from .database import Database, connect, literal, parquet_files
from .job import Job, Mart

Days = dict[str, list[int]]
"""For each date, the number of rows and the last build that changed one."""


def publish(job: Job, database: Database, models: Iterable[Any], number: int) -> list[Mart]:
    current = job.root / "marts"
    before = current.resolve()
    index = before / "index.json"
    old_days: dict[str, Days] = json.loads(index.read_text()) if index.exists() else {}

    release = durable.empty_folder(job.root / "releases" / str(number))
    marts = []
    days = {}
    for model in models:
        name, meta = model.name, model.config.meta
        export = Export(database, name, meta["filed_by"], durable.empty_folder(release / name))
        days[name] = export.write(before / name, old_days.get(name, {}))
        rows = sum(count for count, _ in days[name].values())
        owner = job.owners.get(name, meta["owner"])
        marts.append(Mart(name, owner, meta["freshness_minutes"], rows))
    durable.write(release / "index.json", json.dumps(days))

    link = job.work / "marts"
    link.unlink(missing_ok=True)
    link.symlink_to(release.relative_to(job.root))
    durable.move(link, current)
    write_catalogue(job, marts)
    for other in release.parent.iterdir():
        if other.name.isdigit() and other.name not in (release.name, before.name):
            shutil.rmtree(other)
    return marts


class Export:
    def __init__(self, database: Database, mart: str, filed_by: str, folder: Path) -> None:
        self.database = database
        self.mart = mart
        self.filed_by = filed_by
        self.folder = folder

    def write(self, old_folder: Path, old_days: Days) -> Days:
        summary = self.database.execute(
            f"select moment::date::varchar, sum(count), max(_build) from ("
            f" select {self.filed_by} as moment, count(*) as count, max(_build) as _build"
            f" from {self.mart} group by all) group by all"
        )
        days = {day: [count, build] for day, count, build in summary.fetchall()}
        for day, version in days.items():
            old_file = old_folder / f"{day}.parquet"
            if old_days.get(day) == version and old_file.exists():
                (self.folder / old_file.name).hardlink_to(old_file)
            else:
                start, moment = f"date '{day}'", self.filed_by
                self._copy(day, f"{moment} >= {start} and {moment} < {start} + 1")
        if not days:
            self._copy("empty", "false")
        durable.sync(self.folder)
        return days

    def _copy(self, name: str, condition: str) -> None:
        file = self.folder / f"{name}.parquet"
        self.database.execute(
            f"copy (select * exclude (_build) from {self.mart} where {condition} order by all)"
            f" to {literal(file)} (format parquet, compression zstd)"
        )
        durable.sync(file)


def write_catalogue(job: Job, marts: list[Mart]) -> None:
    """A database of views of marts/. Readers may hold it open, as it is replaced, never changed."""
    draft = durable.empty_folder(job.work / "scratch") / "lake.duckdb"
    with connect(draft, job) as catalogue:
        for mart in marts:
            files = parquet_files(job.root, [f"marts/{mart.name}/*.parquet"], same_columns=True)
            catalogue.execute(f"create view {mart.name} as from {files}")
            comment = f"Owner: {mart.owner}. Freshness limit: {mart.freshness_minutes} minutes."
            catalogue.execute(f"comment on view {mart.name} is {literal(comment)}")
    durable.sync(draft)
    durable.move(draft, job.root / draft.name)

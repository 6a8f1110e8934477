"""From the archive to raw Parquet, each object exactly once.

A landing is written under work/landing, and is committed by renaming that to work/landed. Its files
then move into raw/, and its objects' names are added to raw/objects.txt. The next build finishes
whatever a killed one left of that second step.
"""

import shutil
import subprocess
from pathlib import Path
from typing import IO

from . import durable
from .database import Database, column, connect, literal, without_wildcards
from .job import BuildError, Job, Outcome, say
from .kinds import kinds
from .state import State

OBJECTS_PER_LANDING = 2_000
MOST_UNREADABLE = 20
PIECE_BYTES = 64 << 20
NOT_EXPORTED = {"hour_start", "line", "_build"}
HOUR_US = 3_600_000_000


class Landing:
    def __init__(self, job: Job, state: State, outcome: Outcome) -> None:
        self.job = job
        self.state = state
        self.outcome = outcome
        self.unreadable: list[str] = []
        self.names_file = job.raw / "objects.txt"
        self.committed = job.work / "landed"
        durable.make_folder(job.raw)
        durable.make_folder(job.work)
        self.names_file.touch()
        self._settle()

    def list_new_objects(self) -> list[str]:
        command = self._archive("list", "--except", self.names_file)
        listing = subprocess.run(command, stdout=subprocess.PIPE, text=True)
        if listing.returncode != 0:
            raise BuildError("`waybill archive list` failed")
        return listing.stdout.split()

    def land(self, objects: list[str]) -> None:
        for start in range(0, len(objects), OBJECTS_PER_LANDING):
            self._land_readable(objects[start : start + OBJECTS_PER_LANDING])
            say(f"landed {self.outcome.records} records: {self.outcome.objects} objects so far")

    def _archive(self, *arguments: str | Path) -> list[str | Path]:
        return [self.job.program, "archive", *arguments, "--config", self.job.config]

    def _land_readable(self, objects: list[str]) -> None:
        """Halves the list until those that cannot be read stand alone."""
        if self._try_to_land(objects):
            return
        if len(objects) > 1:
            self._land_readable(objects[: len(objects) // 2])
            self._land_readable(objects[len(objects) // 2 :])
        elif objects[0] not in self.state.accepted_objects:
            self.unreadable += objects
            if len(self.unreadable) > MOST_UNREADABLE:
                raise BuildError("the archive cannot be read; see `waybill archive verify`")

    def _try_to_land(self, objects: list[str]) -> bool:
        draft = durable.empty_folder(self.job.work / "landing")
        scratch = durable.empty_folder(self.job.work / "scratch")
        (draft / "objects.txt").write_text("\n".join(objects) + "\n")
        command = self._archive("export", "--records", "--objects", draft / "objects.txt")
        with connect(scratch / "records.duckdb", self.job) as database:
            with subprocess.Popen(command, stdout=subprocess.PIPE) as export:
                assert export.stdout
                read_records(database, export.stdout, scratch / "piece.jsonl")
            if export.returncode != 0:
                return False
            records = write_parquet(database, draft, self.state.take_number(self.job.root))
        shutil.rmtree(scratch)
        durable.sync_tree(draft)
        durable.move(draft, self.committed)
        self._settle()
        self.outcome.objects += len(objects)
        self.outcome.records += records
        return True

    def _settle(self) -> None:
        if not self.committed.exists():
            return
        files = [file.relative_to(self.committed) for file in self.committed.rglob("*.parquet")]
        self.state.pending = sorted({*self.state.pending, *(str(file.parent) for file in files)})
        self.state.save(self.job.root)
        for file in files:
            durable.make_folder(self.job.raw / file.parent)
            durable.move(self.committed / file, self.job.raw / file)
        if (names := self.committed / "objects.txt").exists():
            with self.names_file.open("a") as landed:
                # The first line break ends a name that a kill cut short.
                landed.write("\n" + names.read_text())
            durable.sync(self.names_file)
        shutil.rmtree(self.committed)


def read_records(database: Database, json_lines: IO[bytes], piece: Path) -> None:
    """Fills the table `records`. A field whose type depends on the kind stays text."""
    types = {"kind": "varchar"}
    for kind in kinds():
        for name, of in kind.columns.items():
            if name not in NOT_EXPORTED:
                types[name] = of if types.get(name, of) == of else "varchar"
    columns = ", ".join(f'"{name}" {of}' for name, of in types.items())
    database.execute(f"create table records ({columns})")
    # In pieces, as DuckDB would keep all that it read from a pipe in memory.
    while lines := json_lines.read(PIECE_BYTES):
        piece.write_bytes(lines + json_lines.readline())
        database.execute(
            f"insert into records from read_json({literal(without_wildcards(piece))},"
            f" format = 'newline_delimited', hive_partitioning = false, columns = {types})"
        )


def write_parquet(database: Database, folder: Path, number: int) -> int:
    """Files each record under the hour that it is about, and so beside all its other versions."""
    known = {kind.name: kind for kind in kinds()}
    for name in column(database, "select distinct kind from records"):
        if name not in known:
            raise BuildError(f'the lake has no table for records of the kind "{name}"')
        database.execute(f"""
            copy (
              select {known[name].select()},
                     make_timestamp(hour_us)::date as date,
                     strftime(make_timestamp(hour_us), '%H') as hour
              from (
                select *, rowid as line, {number} as _build,
                       epoch_us(coalesce(measured_at, accepted_at, received_at))
                         // {HOUR_US} * {HOUR_US} as hour_us,
                       make_timestamptz(hour_us) as hour_start
                from records where kind = {literal(name)}
              )
            ) to {literal(folder / known[name].table)} (
              format parquet, compression zstd, partition_by (date, hour),
              filename_pattern '{number}-{{i}}'
            )""")
    return int(column(database, "select count(*) from records")[0])

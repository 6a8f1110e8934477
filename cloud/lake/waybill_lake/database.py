"""Connections to DuckDB."""

import re
from pathlib import Path
from typing import Any

import duckdb

from .job import Job

Database = duckdb.DuckDBPyConnection


def connect(file: Path, job: Job) -> Database:
    offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    database = duckdb.connect(file, config=dict(offline))
    database.execute("set global TimeZone = 'UTC'")
    database.execute(f"set global memory_limit = '{job.memory_bytes}B'")
    database.execute("set enable_progress_bar = false")
    return database


def literal(text: object) -> str:
    """For statements that take no parameters."""
    return "'" + str(text).replace("'", "''") + "'"


def parquet_files(folder: Path, patterns: list[str], *, same_columns: bool = False) -> str:
    """A table of the files that match any of the patterns within the folder."""
    root = re.sub(r"[*?[]", r"[\g<0>]", str(folder))
    files = ", ".join(literal(f"{root}/{pattern}") for pattern in patterns)
    return f"read_parquet([{files}], hive_partitioning = false, union_by_name = {not same_columns})"


def column(database: Database, query: str) -> list[Any]:
    return [row[0] for row in database.execute(query).fetchall()]

"""Connections to DuckDB."""

import os
import re
from pathlib import Path
from typing import Any

import duckdb

from .job import Job

Database = duckdb.DuckDBPyConnection

BYTES_PER_THREAD = 500_000_000
"""With less, a thread's own buffers leave DuckDB no room to spill."""


def connect(file: Path, job: Job) -> Database:
    offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    database = duckdb.connect(file, config=dict(offline))
    database.execute("set global TimeZone = 'UTC'")
    database.execute(f"set global memory_limit = '{job.memory_bytes}B'")
    threads = min(len(os.sched_getaffinity(0)), job.memory_bytes // BYTES_PER_THREAD)
    database.execute(f"set global threads = {threads}")
    # No file is read often, and a landing writes each of its pieces to one name.
    database.execute("set global enable_external_file_cache = false")
    database.execute("set enable_progress_bar = false")
    return database


def literal(text: object) -> str:
    """For statements that take no parameters."""
    return "'" + str(text).replace("'", "''") + "'"


def without_wildcards(path: Path) -> str:
    """A pattern that matches this path alone."""
    return re.sub(r"[*?[]", r"[\g<0>]", str(path))


def parquet_files(folder: Path, patterns: list[str], *, same_columns: bool = False) -> str:
    """A table of the files that match any of the patterns within the folder."""
    root = without_wildcards(folder)
    files = ", ".join(literal(f"{root}/{pattern}") for pattern in patterns)
    return f"read_parquet([{files}], hive_partitioning = false, union_by_name = {not same_columns})"


def column(database: Database, query: str) -> list[Any]:
    return [row[0] for row in database.execute(query).fetchall()]

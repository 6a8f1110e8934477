"""The kinds of record and their raw columns, taken from the staging contracts."""

from dataclasses import dataclass
from functools import cache

import yaml

from .job import PROJECT

PROVENANCE = {
    "object": "varchar",
    "gateway": "varchar",
    "format": "varchar",
    "run": "varchar",
    "number": "bigint",
    "pass": "varchar",
    "corrected_at": "timestamptz",
    "line": "bigint",
}


@dataclass(frozen=True)
class Kind:
    name: str
    table: str
    columns: dict[str, str]

    def select(self) -> str:
        return ", ".join(f'"{name}"::{of} as "{name}"' for name, of in self.columns.items())

    def no_rows(self) -> str:
        nulls = ", ".join(f'null::{of} as "{name}"' for name, of in self.columns.items())
        return f"select {nulls} where false"


@cache
def kinds() -> list[Kind]:
    contracts = yaml.safe_load((PROJECT / "models/staging/staging.yml").read_text())
    return [
        Kind(
            model["config"]["meta"]["kind"],
            model["name"].removeprefix("stg_"),
            {column["name"]: column["data_type"] for column in model["columns"]} | PROVENANCE,
        )
        for model in contracts["models"]
    ]

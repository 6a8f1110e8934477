"""How far the builds have come."""

import json
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path

from . import durable
from .job import BuildError

VERSION = 1


@dataclass
class State:
    """Each landing and each run of the models takes a number, greater than any before it."""

    build: int = 0
    modelled: int = 0
    """The models hold all that was landed up to this number. Zero if they must start anew."""
    published: int = 0
    accepted: int = 0
    """The last build that was published in spite of its checks."""
    accepted_objects: list[str] = field(default_factory=list)
    pending: list[str] = field(default_factory=list)
    """The folders under raw/ with records that the models have not had."""
    project: str = ""
    """A hash of the dbt project that made the models."""
    version: int = VERSION

    @staticmethod
    def load(root: Path) -> "State":
        file = root / "state.json"
        stored = json.loads(file.read_text()) if file.exists() else {}
        if stored.get("version", VERSION) > VERSION:
            raise BuildError(f"{root} was made by a newer release; upgrade waybill")
        return State(**stored)

    def save(self, root: Path) -> None:
        durable.write(root / "state.json", json.dumps(asdict(self), indent=2))

    def take_number(self, root: Path) -> int:
        # The clock keeps the numbers rising even if this file is lost.
        self.build = max(self.build + 1, time.time_ns() // 1_000_000)
        self.save(root)
        return self.build

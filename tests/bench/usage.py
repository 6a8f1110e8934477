"""Which program a machine's time goes to."""

from collections import Counter
from contextlib import suppress

from harness import cpu_seconds, family


def cpu_by_program(pids):
    """From names and process ids to CPU-seconds so far, with those of living children.

    Names that differ only after a `#` are added up.
    """
    used = Counter()
    for name, pid in pids.items():
        for member in family(pid):
            with suppress(OSError):
                used[name.partition("#")[0]] += cpu_seconds(member)
    return used

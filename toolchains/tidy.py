"""Runs clang-tidy on the given sources, or on all, skipping those that passed as they stand."""

import hashlib
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PASSED = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "waybill" / "tidy"
INCLUDE = re.compile(rb'^#include "(.+)"', re.MULTILINE)


@cache
def fingerprint(path: Path) -> str:
    """A hash of a file and of the project's headers that it includes."""
    text = path.read_bytes()
    headers = [ROOT / name.decode() for name in INCLUDE.findall(text)]
    below = "".join(fingerprint(header) for header in headers if header.exists())
    return hashlib.sha256(text + below.encode()).hexdigest()


def passes(source: str) -> bool:
    mark = PASSED / f"{fingerprint(ROOT / '.clang-tidy')[:8]}-{fingerprint(ROOT / source)}"
    if mark.exists():
        return True
    # The compiler's own warnings are the build's job.
    command = ["clang-tidy-19", "--quiet", "-p", "build", "--extra-arg=-w", source]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    if result.returncode == 0:
        mark.touch()
    else:
        print(result.stdout or result.stderr, flush=True)
    return result.returncode == 0


def main() -> int:
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard", "*.cpp"]
    sources = sys.argv[1:] or subprocess.check_output(listing, cwd=ROOT, text=True).splitlines()
    PASSED.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        failed = list(pool.map(passes, sources)).count(False)
    print(f"clang-tidy: {len(sources)} files, {failed} with findings")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())

import os
import shlex
import signal
import subprocess
import tempfile
from pathlib import Path

from harness.waiting import wait_until

# Background jobs stop with the shell, the last first. The shell ends when its input does.
START = """
set -e -o pipefail
trap 'for job in $(jobs -p | tac); do kill "$job" && wait "$job" || true; done' EXIT
"""


class Terminal:
    """A shell that keeps its variables and its background jobs between scripts."""

    def __init__(self, folder, env):
        self.folder = folder
        self.records = Path(tempfile.mkdtemp(prefix="terminal-", dir=folder))
        self.log_file = self.records / "errors.log"
        self.scripts = 0
        with self.log_file.open("ab") as log:
            self.shell = subprocess.Popen(
                ["bash"],
                cwd=folder,
                env=env,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                bufsize=0,
                start_new_session=True,
            )
        self.shell.stdin.write(START.encode())

    def run(self, script):
        """Returns what the script printed. Any command that fails is an error."""
        self.scripts += 1
        files = [self.records / f"{self.scripts}.{end}" for end in ["sh", "out", "done"]]
        source, output, done = files
        source.write_text(script)
        line = ". {} </dev/null >{}; touch {}\n".format(*(shlex.quote(str(f)) for f in files))
        self.shell.stdin.write(line.encode())
        wait_until(lambda: done.exists() or self.shell.poll() is not None, script, timeout=240)
        if not done.exists():
            raise RuntimeError(f"{script}\n{output.read_text()}{self.log_file.read_text()}")
        return output.read_text()

    def environment(self):
        return dict(entry.split("=", 1) for entry in self.run("env -0").split("\0")[:-1])

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.shell.stdin.close()
        try:
            self.shell.wait(90)
        except subprocess.TimeoutExpired:
            os.killpg(self.shell.pid, signal.SIGKILL)
            raise

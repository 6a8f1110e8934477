import os
import signal
import subprocess
import threading
from pathlib import Path

from harness.waiting import wait_until

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("WAYBILL_BIN", ROOT / "build" / "bin"))


def _command(program, args):
    return [str(BIN / program if (BIN / program).exists() else program), *map(str, args)]


def _environment(env):
    # A developer's own stack must not be mistaken for the test's.
    ours = {key: value for key, value in os.environ.items() if key != "WAYBILL_CONFIG"}
    return ours | {key: str(value) for key, value in (env or {}).items()}


def run(program, *args, status=0, env=None, timeout=120, **options):
    """Runs one of Waybill's programs, or any other. Asserts its status, unless that is None."""
    command = _command(program, args)
    done = subprocess.run(
        command, env=_environment(env), timeout=timeout, capture_output=True, text=True, **options
    )
    assert status in (None, done.returncode), (
        f"{command} exited with {done.returncode}, not {status}\n{done.stdout}{done.stderr}"
    )
    return done


def is_running(pid):
    """Whether a process exists and is more than a zombie."""
    try:
        threads = list(Path(f"/proc/{pid}/task").iterdir())
        return any((t / "stat").read_text().rpartition(")")[2].split()[0] != "Z" for t in threads)
    except (FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}").exists()


class Process:
    """A program in the background, with its output in the file `log`. A context manager."""

    def __init__(self, program, *args, log, env=None, **options):
        self.log_file = Path(log)
        command = _command(program, args)
        if threading.current_thread() is threading.main_thread():
            # It ends with us even if we are killed.
            command = ["setpriv", "--pdeathsig", "KILL", *command]
        with self.log_file.open("ab") as output:
            self.popen = subprocess.Popen(
                command,
                env=_environment(env),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                **options,
            )
        self.pid = self.popen.pid

    def log(self):
        return self.log_file.read_text(errors="replace")

    def is_running(self):
        return self.popen.poll() is None

    def wait_until(self, condition, what, timeout=90):
        """Like `wait_until`, but fails at once if the program ends."""

        def while_running():
            if not self.is_running():
                raise RuntimeError(f"exit {self.popen.returncode} before {what}:\n{self.log()}")
            return condition()

        return wait_until(while_running, what, timeout)

    def signal(self, number):
        self.popen.send_signal(number)

    def wait(self, timeout=90):
        return self.popen.wait(timeout)

    def kill(self):
        self.popen.kill()
        return self.wait()

    def stop(self):
        """Sends SIGTERM, and returns the exit status."""
        self.signal(signal.SIGTERM)
        self.signal(signal.SIGCONT)
        try:
            return self.wait()
        finally:
            self.popen.kill()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()


def cpu_seconds(pid):
    """The user and system time that a running process has had."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def private_megabytes(pid):
    fields = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").open())
    return int(fields.get("RssAnon", "0").split()[0]) / 1000


def family(pid):
    """A running process and its children."""
    return [pid, *Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]

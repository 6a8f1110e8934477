"""What the agent's libraries do on their own."""

import ctypes
import resource
import sqlite3
import tempfile
import time
from contextlib import closing
from typing import NamedTuple


class Commits(NamedTuple):
    a_cpu_second: float
    device_kb: float


def bare_commits(count=2000):
    """Each replaces one small row, which is the least that SQLite can write and sync."""
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(sqlite3.connect(f"{folder}/bare.db", isolation_level=None)) as database,
    ):
        database.executescript(
            "PRAGMA locking_mode = EXCLUSIVE; PRAGMA page_size = 1024; PRAGMA journal_mode = WAL;"
            "PRAGMA synchronous = FULL; CREATE TABLE one(id INTEGER PRIMARY KEY, body)"
        )
        blocks = resource.getrusage(resource.RUSAGE_SELF).ru_oublock
        began = time.thread_time()
        for number in range(count):
            database.execute("REPLACE INTO one VALUES (1, ?)", [b"%200d" % number])
        seconds = time.thread_time() - began
        blocks = resource.getrusage(resource.RUSAGE_SELF).ru_oublock - blocks
    return Commits(count / seconds, blocks * 512 / count / 1e3)


def json_with_zstd(lines, lines_each):
    """Bytes a line, in messages of that many, at level 19 and with no envelope."""
    compress = ctypes.CDLL("libzstd.so.1").ZSTD_compress
    size = ctypes.c_size_t
    compress.argtypes = ctypes.c_char_p, size, ctypes.c_char_p, size, ctypes.c_int
    total = 0
    for at in range(0, len(lines), lines_each):
        text = "\n".join(lines[at : at + lines_each]).encode()
        room = ctypes.create_string_buffer(len(text) + 1000)
        total += compress(room, len(room), text, len(text), 19)
    return total / len(lines)

"""Small disks that can be filled."""

import os
import subprocess
from contextlib import contextmanager, suppress

import pytest

from harness import run

BLOCK = 4096


@contextmanager
def mounted(folder, megabytes):
    """It is ext4, since a tmpfs runs out at other writes than a real disk does."""
    image = folder.with_suffix(".img")
    run("/sbin/mkfs.ext4", "-q", "-b", BLOCK, "-m", 0, image, f"{megabytes}M")
    try:
        if subprocess.run(["mount", "-o", "loop", image, folder], capture_output=True).returncode:
            pytest.skip("mounting a small disk needs root and a loop device")
    finally:
        image.unlink()
    try:
        yield folder
    finally:
        run("umount", "--lazy", folder)


@contextmanager
def filled(disk, blocks_left=0):
    ballast = disk / "ballast"
    with ballast.open("wb", buffering=0) as file:
        # Writing out gives back the blocks that ext4 had set aside for it.
        for size in [1 << 20, BLOCK, BLOCK]:
            with suppress(OSError):
                while True:
                    file.write(bytes(size))
            os.fsync(file.fileno())
        file.truncate(file.tell() - blocks_left * BLOCK)
        os.fsync(file.fileno())
    try:
        yield
    finally:
        ballast.unlink()

"""Small disks that can be filled, or lose their power."""

import fcntl
import os
import struct
import subprocess
from contextlib import ExitStack, contextmanager, suppress

import pytest

from harness import run, wait_until

BLOCK = 4096
EXT4_IOC_SHUTDOWN = 0x8004587D
WITHOUT_A_FLUSH = 2


def image_of(disk):
    return disk.with_suffix(".img")


def mount(disk):
    return subprocess.run(["mount", "-o", "loop", image_of(disk), disk]).returncode == 0


@contextmanager
def mounted(disk, megabytes):
    """It is ext4, since a tmpfs runs out at other writes than a real disk does."""
    with ExitStack() as cleanup:
        run("/sbin/mkfs.ext4", "-q", "-b", BLOCK, "-m", 0, image_of(disk), f"{megabytes}M")
        cleanup.callback(image_of(disk).unlink)
        if not mount(disk):
            pytest.skip("mounting a small disk needs root and a loop device")
        cleanup.callback(run, "umount", "--lazy", disk)
        yield disk


@contextmanager
def power_cut(disk):
    """Loses all that was only in memory. The block must end the programs that use the disk."""
    assert os.path.ismount(disk)  # Or this would stop the machine's own disk.
    root = os.open(disk, os.O_RDONLY)
    try:
        fcntl.ioctl(root, EXT4_IOC_SHUTDOWN, struct.pack("I", WITHOUT_A_FLUSH))
    finally:
        os.close(root)
    yield
    wait_until(lambda: run("umount", disk))
    assert mount(disk)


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

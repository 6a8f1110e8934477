"""Changes to files that survive a power cut."""

import os
import shutil
from pathlib import Path


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def sync_tree(folder: Path) -> None:
    for path in [*folder.rglob("*"), folder]:
        sync(path)


def move(source: Path, target: Path) -> None:
    source.replace(target)
    sync(target.parent)


def write(file: Path, text: str) -> None:
    """Replaces the file whole or not at all."""
    draft = file.with_name(file.name + ".new")
    draft.write_text(text)
    sync(draft)
    move(draft, file)


def make_folder(folder: Path) -> None:
    if not folder.exists():
        make_folder(folder.parent)
        folder.mkdir()
        sync(folder.parent)


def empty_folder(folder: Path) -> Path:
    if folder.exists():
        shutil.rmtree(folder)
    make_folder(folder)
    return folder

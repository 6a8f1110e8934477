"""The fixtures. See docs/testing.md."""

import os
from contextlib import ExitStack
from pathlib import Path

import pytest

from harness import Gateway, Stack

LOG_LINES = 25
logged = pytest.StashKey[list]()


def show_on_failure(request, log_files):
    request.node.stash.setdefault(logged, []).append(log_files)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.failed:
        for log_files in item.stash.get(logged, []):
            for file in filter(Path.exists, log_files()):
                lines = file.read_text(errors="replace").splitlines()[-LOG_LINES:]
                if lines and not file.stem.endswith("-format"):
                    report.sections.append((str(file), "\n".join(line[:400] for line in lines)))
    return report


@pytest.fixture(scope="session")
def session_stack(tmp_path_factory):
    """`stack`, for fixtures of a wider scope than one test."""
    stack = Stack(tmp_path_factory.mktemp("stack"), config='[archive]\ninterval = "1s"')
    try:
        yield stack.start()
    finally:
        stack.discard()


@pytest.fixture
def stack(request, session_stack):
    """The stack that all tests share. Use names from `unique`, and leave it working."""
    show_on_failure(request, session_stack.log_files)
    return session_stack


@pytest.fixture(scope="module")
def started_module_stack(tmp_path_factory, stack_options):
    stack = Stack(tmp_path_factory.mktemp("stack"), **stack_options)
    try:
        yield stack.start()
    finally:
        stack.discard()


@pytest.fixture
def module_stack(request, started_module_stack):
    """A stack for one file, whose fixture `stack_options` gives the arguments of `Stack`."""
    show_on_failure(request, started_module_stack.log_files)
    return started_module_stack


@pytest.fixture
def private_stack(request, tmp_path_factory):
    """Starts a stack for this test alone, with the arguments of `Stack`. It takes seconds."""
    with ExitStack() as cleanup:

        def start(*args, folder=None, kind=Stack, **options):
            stack = kind(folder or tmp_path_factory.mktemp("stack"), *args, **options)
            show_on_failure(request, stack.log_files)
            cleanup.callback(stack.discard)
            return stack.start()

        yield start


@pytest.fixture
def gateway(request, tmp_path_factory):
    """Enrols a gateway, with the arguments of `Gateway`, and starts its agent."""
    with ExitStack() as cleanup:

        def enrol(*args, stack=None, start=True, **options):
            stack = stack or request.getfixturevalue("stack")
            made = Gateway(stack, tmp_path_factory.mktemp("gateway"), *args, **options)
            show_on_failure(request, lambda: [made.log_file])
            cleanup.callback(made.kill)
            return made.start() if start else made

        yield enrol


@pytest.fixture(scope="session")
def samples():
    """The folder of real recordings."""
    folder = os.environ.get("WAYBILL_SAMPLES")
    if not folder:
        pytest.skip("set WAYBILL_SAMPLES to the folder of real recordings")
    return Path(folder)

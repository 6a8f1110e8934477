import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

# WebGL in software, and no name resolves, so that nothing beyond loopback is reached.
FLAGS = [
    "--use-angle=swiftshader",
    "--enable-unsafe-swiftshader",
    "--disable-quic",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@contextmanager
def chromium():
    """The Chromium on PATH, driven by Playwright."""
    path = shutil.which("chromium")
    assert path, "there is no chromium on PATH"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=FLAGS)
        try:
            yield browser
        finally:
            browser.close()

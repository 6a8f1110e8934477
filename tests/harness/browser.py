import base64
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

FIND_COLOUR = """async ([png, name]) => {
  const bytes = Uint8Array.from(atob(png), (c) => c.charCodeAt(0));
  const image = await createImageBitmap(new Blob([bytes]));
  const canvas = new OffscreenCanvas(image.width, image.height).getContext("2d");
  canvas.drawImage(image, 0, 0);
  const { data } = canvas.getImageData(0, 0, image.width, image.height);
  const hex = getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();
  const wanted = [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));
  const found = [];
  for (let at = 0; at < data.length; at += 4) {
    const matches = wanted.every((value, i) => Math.abs(data[at + i] - value) < 3);
    if (matches) found.push((at / 4) % image.width);
  }
  return found.length > 20 ? found.reduce((a, b) => a + b) / found.length : null;
}"""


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


def on_map(page, colour):
    """How far from its left the map shows a marker in one of the theme's colours, or None."""
    png = page.locator(".map canvas").screenshot(mask=[page.get_by_label("Legend")])
    return page.evaluate(FIND_COLOUR, [base64.b64encode(png).decode(), colour])

from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from benchmarks.deployment import PATIENCE_SECONDS
from tests.tools import tool

PHONE = {"width": 360, "height": 740}


@contextmanager
def open_page():
    """A page in headless Chromium. A script error, a breach of its policy or an outside request fails."""
    expect.set_options(timeout=PATIENCE_SECONDS * 1000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=tool("chromium"), args=["--disable-gpu", "--disable-quic"]
        )
        page, faults, requests = browser.new_page(), [], []
        page.set_default_timeout(PATIENCE_SECONDS * 1000)
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", lambda said: faults.append(said.text) if _is_fault(said) else None)
        page.on("request", lambda request: requests.append(request.url))
        yield page
        browser.close()
    assert not faults
    assert not [
        url for url in requests if not url.startswith(("http://127.0.0.1:", "file:", "data:", "blob:"))
    ]


def fits_a_phone(page):
    before = page.viewport_size
    page.set_viewport_size(PHONE)
    width = page.locator("html").evaluate("html => html.scrollWidth")
    page.set_viewport_size(before)
    return width <= PHONE["width"]


def _is_fault(said):
    """The page shows a request that failed, and tests bring those about."""
    return said.type == "error" and "Failed to load resource" not in said.text

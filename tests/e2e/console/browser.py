"""Headless Chromium, in which a page fails for any error and for any request to another host."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from harness import HTTP_PORT, PATIENCE_SECONDS

OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
    "--no-proxy-server",
]


@contextmanager
def chromium():
    program = shutil.which("chromium")
    assert program, "chromium is not on PATH; scripts/test installs it"
    expect.set_options(timeout=1000 * PATIENCE_SECONDS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=OFFLINE)
        yield browser
        browser.close()


@contextmanager
def console(browser, address, fragment="", **options):
    """The console of the node at `address`. `options` are those of a browser context."""
    origin = f"http://{address}:{HTTP_PORT}/"
    faults = []

    def on_message(message):
        # Chromium logs each answer of 400 or more, which the page deals with.
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            faults.append(message.text)

    def on_request(request):
        if not request.url.startswith(origin):
            faults.append(request.url)

    with browser.new_context(**options) as context:
        page = context.new_page()
        page.set_default_timeout(1000 * PATIENCE_SECONDS)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", on_message)
        page.on("request", on_request)
        page.goto(f"{origin}#{fragment}")
        yield page
    assert faults == []


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


def cells(locator):
    """The text of each cell of each row in the bodies of its tables."""
    script = "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
    return locator.locator("tbody tr").evaluate_all(script)

"""Real Chromium, for the tests of pages."""

import os
import shutil
from contextlib import contextmanager

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import sync_playwright

_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]


@contextmanager
def chromium():
    path = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, ["chromium", "google-chrome"])), None)
    if not path and not os.environ.get("CI"):
        pytest.skip("no Chromium: put it on PATH, or name it in $CHROMIUM")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=_QUIET)
        yield browser
        browser.close()


@contextmanager
def visit(browser, url, *, width=1200, **options):
    """Open a page. On leaving, it must have logged no error and asked for nothing beyond its own file or server."""
    context = browser.new_context(viewport={"width": width, "height": 800}, **options)
    page = context.new_page()
    home = url.partition("#")[0] if url.startswith("file:") else "/".join(url.split("/")[:3]) + "/"
    faults = []

    def keep_at_home(route):
        if route.request.url.startswith(home):
            route.continue_()
        else:
            faults.append(f"request to {route.request.url}")
            route.abort()

    context.route(lambda address: not address.startswith(home), keep_at_home)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("dialog", lambda dialog: faults.append(f"dialog: {dialog.message}") or dialog.dismiss())
    try:
        page.goto(url)
        yield page
        assert faults == []
    finally:
        context.close()


def serious_accessibility_findings(page):
    findings = Axe().run(page).response["violations"]
    return [(it["id"], it["nodes"][0]["html"]) for it in findings if it["impact"] in ("serious", "critical")]

import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        candidates = [
            *map(shutil.which, ["chromium", "chromium-browser", "google-chrome"]),
            playwright.chromium.executable_path,
        ]
        found = next((path for path in candidates if path and Path(path).exists()), None)
        if not found:
            (pytest.fail if os.environ.get("CI") else pytest.skip)("no Chromium was found, so the page is not tested")
        yield playwright.chromium.launch(executable_path=found)


@pytest.fixture
def show(browser, tmp_path):
    """Opens some HTML; and fails the test if the page then logs anything or asks for anything."""
    page, path, trouble = browser.new_page(viewport={"width": 1280, "height": 720}), tmp_path / "page.html", []
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", trouble.append)
    page.on("request", lambda request: request.url == path.as_uri() or trouble.append(request.url))

    page.set_default_timeout(8000)

    def load(html):
        path.write_text(html, "utf-8")
        page.goto(path.as_uri())
        return page

    yield load
    page.close()
    assert trouble == []


@pytest.fixture
def serious_faults():
    """What axe-core finds on a page."""
    script = Path(__file__).parents[2] / "node_modules/axe-core/axe.min.js"
    if not script.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("axe-core is not installed: run make check")

    def audit(page):
        page.evaluate(script.read_text("utf-8"))
        found = page.evaluate("axe.run()")["violations"]
        return [(each["id"], each["nodes"][0]["html"]) for each in found if each["impact"] in ("serious", "critical")]

    return audit

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from zynnia.runtime.remote.protocol import TOKEN_VARIABLE


@pytest.fixture(autouse=True)
def no_token(monkeypatch):
    monkeypatch.delenv(TOKEN_VARIABLE, raising=False)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium: apt install chromium")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        # No name resolves, as at a station with no internet.
        offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=chromium, args=[offline, "--disable-gpu"])


@pytest.fixture
def page(browser):
    """Fails if the page throws, or breaks its own content policy."""
    page, faults = browser.new_page(viewport={"width": 1280, "height": 800}), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on(
        "console",
        lambda note: (
            faults.append(note.text) if "Content Security" in note.text or "TypeError: Cannot" in note.text else None
        ),
    )
    yield page
    page.close()
    assert not faults

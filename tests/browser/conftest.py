import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from support.commands import serving

SCREENS = {
    "desktop": {"viewport": {"width": 1280, "height": 800}},
    "phone": {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True},
}


@pytest.fixture(scope="session")
def browser():
    path = shutil.which(os.environ.get("CHROMIUM", "chromium")) or shutil.which("chromium-browser")
    assert path, "Install Chromium, or name it in CHROMIUM."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def agents():
    """What `nimmt web` is given besides its seed."""
    return []


@pytest.fixture
def url(agents):
    with serving("--seed=3", *agents) as address:
        yield address


@pytest.fixture(params=SCREENS)
def page(request, browser, url):
    """Any script error, broken policy or request to another site fails the test."""
    faults = []
    with browser.new_context(**SCREENS[request.param]) as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "status of 4" in line.text or faults.append(line.text))
        page.on("request", lambda sent: sent.url.startswith(url) or faults.append(sent.url))
        page.add_init_script("localStorage['nimmt-pace'] ??= 'instant'")
        page.goto(url)
        yield page
    assert not faults

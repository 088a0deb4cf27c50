import os
import re
import shutil
from contextlib import ExitStack
from functools import cache
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import sync_playwright

from support.commands import serving

DESKTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}
EXPECTED = re.compile("status of 4|CONNECTION_REFUSED")  # a refusal, or a server in mid-restart
COMMANDS = {"chromium": ("chromium", "chromium-browser"), "firefox": ("firefox", "firefox-esr")}


@pytest.fixture(scope="session")
def browser():
    @cache
    def launch(name):
        named = os.environ.get(name.upper())
        path = next(filter(None, map(shutil.which, [named] if named else COMMANDS[name])), None)
        assert path, f"Install {name}, or name it in {name.upper()}."
        channel = "moz-firefox" if name == "firefox" else None  # Mozilla's own build
        return getattr(playwright, name).launch(executable_path=path, channel=channel)

    with sync_playwright() as playwright:
        yield launch


@pytest.fixture
def agents():
    """What `nimmt web` is given besides its seed."""
    return []


class Server(ExitStack):
    def __init__(self, games):
        super().__init__()
        self.games, self.port = games, 0

    def start(self, *agents):
        """In the place of the one that is running."""
        self.close()
        options = "--seed=3", f"--port={self.port}", f"--games={self.games}"
        self.url = self.enter_context(serving(*options, *agents))
        self.port = urlsplit(self.url).port


@pytest.fixture
def server(agents, tmp_path):
    with Server(tmp_path / "games") as server:
        server.start(*agents)
        yield server


@pytest.fixture(params=["desktop", "phone"])
def page(request, browser, server):
    """Any script error, broken policy or request to another site fails the test."""
    faults, url = [], server.url
    name = "firefox" if request.param == "firefox" else "chromium"
    with browser(name).new_context(**(PHONE if request.param == "phone" else DESKTOP)) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: EXPECTED.search(line.text) or faults.append(line.text))
        page.on("request", lambda sent: sent.url.startswith(url) or faults.append(sent.url))
        context.add_init_script("try { localStorage['nimmt-pace'] ??= 'instant' } catch {}")
        page.goto(url)
        page.locator("form.setup:visible").wait_for()
        yield page
    assert not faults

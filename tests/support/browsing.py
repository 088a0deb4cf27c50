"""Using the page as a person does."""

import pytest
from playwright.sync_api import expect

from nimmt_env import read_records

# A test runs in Chromium at two widths, unless it has one of these marks.
main_flow = pytest.mark.parametrize("page", ["desktop", "phone", "firefox"], indirect=True)
desktop = pytest.mark.parametrize("page", ["desktop"], indirect=True)
phone = pytest.mark.parametrize("page", ["phone"], indirect=True)


def view(page):
    return page.locator("[data-view]:visible")


def settle(page):
    """Wait for the server and the cards. The page must then fit the screen's width."""
    expect(page.locator(".busy, .thinking")).to_have_count(0, timeout=60_000)
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()
    settle(page)


def choose(page, **selects):
    for name, value in selects.items():
        view(page).locator(f"select[name={name}]").select_option(str(value))
        settle(page)


def go_to(page, name):
    page.get_by_role("link", name=name).click()
    expect(page.get_by_role("link", name=name)).to_have_attribute("aria-current", "page")
    settle(page)


def scores(page):
    return [int(text) for text in view(page).locator(".seats .score").all_inner_texts()]


def rows(page):
    found = view(page).locator(".rows .row").all()
    return [[int(text) for text in row.locator(".card b").all_inner_texts()] for row in found]


def downloaded(page):
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the record").click()
    (record,) = read_records(download.value.path())
    return record

"""Checks the cooldown-scheduler's page, where one of four credentials rests, and resets that one.

Arguments: the proxy's URL, its management key and a label with markup in it.
With SCREENSHOT set to a path, it also saves the picture for the example's README.
"""

import os
import sys

from browser import chromium, login_record, open_page
from playwright.sync_api import expect

URL, KEY, LABEL = sys.argv[1:]
PLUGIN = "cooldown-scheduler"
VIEWPORT = {"width": 1000, "height": 550}

with (
    chromium() as browser,
    open_page(browser, URL, PLUGIN, login_record(URL, KEY), viewport=VIEWPORT) as (
        page,
        _,
    ),
):
    expect(page.locator("tbody tr")).to_have_count(4)
    expect(page.locator("#ready")).to_have_text("3")
    expect(page.get_by_text(LABEL, exact=True)).to_be_visible()
    row = page.locator("tbody tr").filter(has_text="Resting · 9 min")
    expect(page.get_by_role("button", name="Reset")).to_have_count(1)
    if path := os.environ.get("SCREENSHOT"):
        page.screenshot(path=path)

    page.set_viewport_size({"width": 360, "height": 640})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360

    row.get_by_role("button", name="Reset").click()
    expect(page.locator("#ready")).to_have_text("4")
    expect(page.locator("#resting")).to_have_text("0")
    expect(page.get_by_role("alert")).to_be_hidden()

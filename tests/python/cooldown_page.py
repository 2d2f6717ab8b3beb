"""Checks the cooldown-scheduler's page, where one of four credentials cools down, and resets that one.

Arguments: the proxy's URL, its management key and a label with markup in it.
"""

import sys

from browser import chromium
from panel import check_layout, open_in_panel
from playwright.sync_api import expect

URL, KEY, LABEL = sys.argv[1:]
PLUGIN = "cooldown-scheduler"

with chromium() as browser:
    with open_in_panel(browser, URL, PLUGIN, KEY, language="zh-CN") as (_, frame):
        expect(frame.get_by_text("冷却中 · 9分钟")).to_be_visible()

    with open_in_panel(browser, URL, PLUGIN, KEY) as (page, frame):
        ready, cooling = frame.locator("dd").nth(0), frame.locator("dd").nth(1)
        expect(frame.locator("tbody tr")).to_have_count(4)
        expect(ready).to_have_text("3")
        expect(frame.get_by_text(LABEL, exact=True)).to_be_visible()
        expect(frame.get_by_role("button", name="Reset")).to_have_count(1)
        check_layout(page, frame)

        row = frame.locator("tbody tr").filter(has_text="Cooling down · 9 min")
        row.get_by_role("button", name="Reset").click()
        frame.get_by_role("button", name="Confirm").click()
        expect(ready).to_have_text("4")
        expect(cooling).to_have_text("0")
        expect(frame.get_by_role("alert")).to_be_hidden()

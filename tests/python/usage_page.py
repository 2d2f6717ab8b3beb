"""Checks a page that shows usage, after one request.

Arguments: the proxy's URL, its management key, the plugin, the model, and its title in English and Chinese.
"""

import sys

from browser import chromium
from panel import check_layout, open_in_panel
from playwright.sync_api import expect

URL, KEY, PLUGIN, MODEL, *TITLES = sys.argv[1:]

with chromium() as browser:
    for language, title in zip(["en", "zh-CN"], TITLES, strict=True):
        panel = open_in_panel(browser, URL, PLUGIN, KEY, language=language)
        with panel as (page, frame):
            expect(frame.locator("h1")).to_have_text(title)
            expect(frame.get_by_role("cell", name=MODEL)).to_be_visible()
            expect(frame.locator("dd").first).to_have_text("1")
            expect(frame.get_by_role("alert")).to_have_count(0)
            check_layout(page, frame)

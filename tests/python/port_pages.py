"""Uses the page of each example that was ported from Go.

Arguments: the proxy's URL, its management key and a model that answers with markup.
"""

import json
import sys

from browser import chromium, login_record, open_page
from playwright.sync_api import expect

URL, KEY, MODEL = sys.argv[1:]
# The plugin, what to type, whether to click, and what must then be on the page.
VISITS = [
    ("simple", None, False, "Usage records: 0"),
    ("management-api", None, False, '"id": "management-api"'),
    ("host-callback", None, True, '"status":202'),
    ("host-callback-auth-files", None, True, '"name": "a.json"'),
    ("host-callback-auth-files", "not json", True, "SyntaxError"),
    ("host-model-callback", json.dumps({"model": MODEL}), True, "<b>bold</b>"),
]

with chromium() as browser:
    for plugin, typed, click, shown in VISITS:
        record = login_record(URL, KEY)
        with open_page(browser, URL, plugin, record, "status") as (page, _):
            if typed:
                page.get_by_label("Request").fill(typed)
            if click:
                page.get_by_role("button").click()
            expect(page.locator("body")).to_contain_text(shown)

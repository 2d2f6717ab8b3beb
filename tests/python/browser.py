"""Opens a plugin's page in Chromium, with or without a login left by the management panel."""

import base64
import contextlib
import itertools
import json
import shutil
from urllib.parse import urlsplit

from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=30_000)

USER_AGENT = "page-test"
MASKS = {
    "v1": ("v1", "{host}|" + USER_AGENT),
    "v2": ("v2", "{host}"),
    "v2 of other panels": ("v2", "v2|{host}"),
}


def login_record(url, key, form="v1", api_base=None):
    """What the management panel at `url` stores for a remembered login."""
    state = {"apiBase": api_base or url, "managementKey": key, "rememberPassword": True}
    text = json.dumps({"state": state, "version": 0})
    if form == "plain":
        return text
    version, tail = MASKS[form]
    mask = "cli-proxy-api-webui::secure-storage|" + tail.format(
        host=urlsplit(url).netloc
    )
    masked = bytes(a ^ b for a, b in zip(text.encode(), itertools.cycle(mask.encode())))
    return f"enc::{version}::{base64.b64encode(masked).decode()}"


@contextlib.contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@contextlib.contextmanager
def open_page(browser, url, plugin, record=None, name="index.html", **options):
    """Gives the page and the growing list of its management calls."""
    stored = [{"name": "cli-proxy-auth", "value": record}] if record else []
    storage = {"origins": [{"origin": url, "localStorage": stored}]}
    with browser.new_context(
        user_agent=USER_AGENT, storage_state=storage, **options
    ) as context:
        page, calls, errors = context.new_page(), [], []
        page.on(
            "request", lambda call: "/management/" in call.url and calls.append(call)
        )
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(f"{url}/v0/resource/plugins/{plugin}/{name}")
        yield page, calls
        assert not errors, errors


def type_key(page, key):
    page.get_by_label("Management key").fill(key)
    page.get_by_role("button", name="Continue").click()

"""A parent page that plays the management panel: its themes, language, toolbar and frame."""

import contextlib

from browser import login_record, open_page
from playwright.sync_api import expect

# Not the real panel's colours, which are the kit's fallbacks and would prove nothing.
THEMES = {
    "": {"page": "rgb(250, 240, 230)", "text": "rgb(40, 30, 20)"},
    "white": {"page": "rgb(254, 254, 254)", "text": "rgb(10, 10, 10)"},
    "dark": {"page": "rgb(10, 20, 30)", "text": "rgb(230, 240, 250)"},
}
TOOLBAR = 76


def parent(source, language):
    rules = "".join(
        f":root{theme and f'[data-theme={theme}]'} {{ --bg-secondary: {colours['page']};"
        f" --text-primary: {colours['text']}; --text-secondary: {colours['text']} }}"
        for theme, colours in THEMES.items()
    )
    frame = "iframe { position: fixed; inset: 0; width: 100%; height: 100%; border: 0 }"
    return f'<!doctype html><html lang="{language}"><style>{rules}{frame}</style><iframe src="{source}"></iframe>'


@contextlib.contextmanager
def open_in_panel(
    browser, url, plugin, key=None, name="index.html", language="en", **options
):
    """Gives the panel's page and the plugin's frame. With `key`, the panel remembers a login."""
    source = f"/v0/resource/plugins/{plugin}/{name}"
    record = key and login_record(url, key)
    with open_page(browser, url, plugin, record, "cliproxy.js", **options) as (page, _):
        strangers = []
        page.on(
            "request", lambda call: call.url.startswith(url) or strangers.append(call)
        )
        html = parent(source, language)
        page.route(
            "**/management.html",
            lambda route: route.fulfill(content_type="text/html", body=html),
        )
        page.goto(f"{url}/management.html")
        yield page, page.frames[1]
        assert not strangers, strangers


def set_theme(page, theme):
    page.evaluate(
        """theme => theme ? document.documentElement.dataset.theme = theme
                          : delete document.documentElement.dataset.theme""",
        theme,
    )


def check_layout(page, frame):
    """In each theme and at both widths: the panel's colours, below the toolbar, nothing cut off."""
    for width in [1200, 380]:
        page.set_viewport_size({"width": width, "height": 800})
        frame.wait_for_function(
            """width => innerWidth == width && [...document.querySelectorAll('html, .table, .plot')]
                .every(box => box.scrollWidth <= box.clientWidth)""",
            arg=width,
        )
        frame.evaluate("scrollTo(0, 0)")
        assert frame.locator("h1").bounding_box()["y"] >= TOOLBAR
        for theme, colours in reversed(THEMES.items()):
            set_theme(page, theme)
            root = frame.locator("html")
            expect(root).to_have_css("background-color", colours["page"])
            expect(root).to_have_css(
                "color-scheme", "dark" if theme == "dark" else "light"
            )
            expect(frame.locator("h1")).to_have_css("color", colours["text"])

"""Checks the page kit on the `page` fixture. Arguments: the proxy's URL and management key."""

import contextlib
import sys

from browser import chromium, login_record, open_page, type_key
from panel import check_layout, open_in_panel, set_theme
from playwright.sync_api import expect

URL, KEY = sys.argv[1:]
MARKUP = '<img src=x onerror="throw 1">$& {name}'


class Things:
    """Stands in for the page's routes, so that a check can set their data and make them fail."""

    def __init__(self, count):
        self.rows = [
            {"name": f"thing {n}", "count": n * 100, "day": f"2027-01-{n:02}"}
            for n in range(1, count + 1)
        ]
        self.failing, self.added = None, []

    def answer(self, route):
        name, sent = route.request.url.split("/")[-1], route.request.post_data_json
        if name == self.failing:
            return route.fulfill(status=500, json={"error": MARKUP})
        if name == "add":
            self.added.append(sent)
        elif name == "remove":
            self.rows.remove(sent)
        return route.fulfill(json=self.rows)


def wait_for_polls(page):
    for _ in range(3):
        page.wait_for_event("requestfinished")


@contextlib.contextmanager
def kit(browser, count, **options):
    things = Things(count)
    with open_in_panel(browser, URL, "page", KEY, "kit", **options) as (page, frame):
        page.route("**/management/plugins/page/*", things.answer)
        expect(frame.locator("dd").first).to_have_text(str(count))
        yield page, frame, things


def names(frame):
    return frame.locator(".table tbody td:first-child")


def it_looks_like_the_panel(browser):
    with kit(browser, 25) as (page, frame, things):
        things.rows[0]["name"] = "unbroken" * 20
        expect(names(frame).first).to_contain_text("unbroken")
        check_layout(page, frame)
        # With no polls to redraw it, the chart must follow by itself.
        things.failing = "rows"
        expect(frame.get_by_role("alert")).to_be_visible()
        picture = "document.querySelector('canvas').toDataURL()"
        light = frame.evaluate(picture)
        set_theme(page, "dark")
        frame.wait_for_function(f"light => {picture} != light", arg=light)


def alone_it_follows_the_browser(browser):
    record, dark = login_record(URL, KEY), {"color_scheme": "dark", "locale": "zh-HK"}
    with open_page(browser, URL, "page", record, "kit", **dark) as (page, _):
        expect(page.locator("html")).to_have_css("background-color", "rgb(21, 20, 18)")
        expect(page.get_by_role("button", name="重試")).to_be_visible()
        expect(page).to_have_title("物品")


def it_speaks_the_panels_language(browser):
    for language, title, empty, label in [
        ("en", "Things", "Nothing here yet.", "Management key"),
        ("zh-CN", "物品", "暂无数据。", "管理密钥"),
        ("zh-TW", "物品", "尚無資料。", "管理金鑰"),
        ("ru", "Things", "Пока ничего нет.", "Ключ управления"),
    ]:
        with open_in_panel(browser, URL, "page", None, "kit", language) as (
            page,
            frame,
        ):
            page.route("**/management/plugins/page/*", Things(0).answer)
            frame.get_by_label(label).fill(KEY)
            page.keyboard.press("Enter")
            expect(frame.locator("h1")).to_have_text(title)
            expect(frame.locator(".empty")).to_have_text([empty, empty])
            expect(frame.locator("html")).to_have_attribute("lang", language)


def a_table_sorts_and_pages_by_keyboard(browser):
    with kit(browser, 25, timezone_id="America/Los_Angeles") as (page, frame, things):
        first = frame.locator(".table tbody tr").first.locator("td")
        expect(first).to_have_text(["thing 1", "100", "Jan 1, 2027", "Remove"])
        things.rows[4]["count"] = None
        frame.get_by_role("button", name="Thing").press("Enter")
        expect(names(frame)).to_have_text([f"thing {n}" for n in range(1, 11)])
        for key in ["Tab", "Enter", "Enter"]:
            page.keyboard.press(key)
        expect(frame.locator("[aria-sort=descending]")).to_have_text("Amount")
        expect(names(frame).first).to_have_text("thing 25")
        frame.get_by_role("button", name="Next").press("Enter")
        page.keyboard.press("Enter")
        wait_for_polls(page)
        expect(names(frame)).to_have_text([f"thing {n}" for n in [4, 3, 2, 1, 5]])
        expect(frame.get_by_text("21–25 of 25")).to_be_visible()

        del things.rows[12:]
        expect(names(frame)).to_have_text(["thing 1", "thing 5"])


def an_action_asks_first_and_stays_with_its_row(browser):
    with kit(browser, 3) as (page, frame, things):
        frame.get_by_role("button", name="Remove").first.focus()
        things.rows.reverse()
        expect(names(frame).first).to_have_text("thing 3")
        for refusal in ["Escape", "Enter"]:
            page.keyboard.press("Enter")
            expect(frame.get_by_role("dialog")).to_contain_text("Remove thing 1?")
            page.keyboard.press(refusal)
            expect(frame.locator("dialog")).to_have_count(0)
        assert len(things.rows) == 3
        for key in ["Enter", "Tab", "Enter"]:
            page.keyboard.press(key)
        expect(names(frame)).to_have_text(["thing 3", "thing 2"])


def a_form_sends_typed_values(browser):
    with kit(browser, 0) as (page, frame, things):
        frame.get_by_label("Name").fill("007")
        frame.get_by_label("Count", exact=True).fill("3")
        things.failing = "add"
        page.keyboard.press("Enter")
        expect(frame.locator("output").first).to_have_text(MARKUP)
        things.failing = None
        page.keyboard.press("Enter")
        expect(frame.locator("output").first).to_have_text("Done.")
        assert things.added == [{"name": "007", "count": 3, "urgent": False}]


def a_filled_form_sends_back_what_it_was_given(browser):
    with kit(browser, 0) as (page, frame, things):
        editor = frame.locator("#editor")
        editor.evaluate("form => form.hidden = false")
        row = {"name": MARKUP, "reset": 0, "open": False, "size": "2", "tags": ["c"]}
        blank = {"name": "untitled", "reset": None, "open": True, "tags": []}
        row["row"], blank["row"] = "7", "new"
        for given, sent in [({**row, "other": 1}, row), ({"reset": None}, blank)]:
            frame.evaluate("values => kit.fill(values)", given)
            expect(editor.locator("output")).to_be_empty()
            editor.get_by_role("button").click()
            expect(editor.locator("output")).to_have_text("Done.")
            assert things.added.pop() == sent
            expect(editor).not_to_have_attribute("aria-busy", "true")
        heading, field = (editor.locator(it).first for it in ["h2", "label"])
        assert heading.bounding_box()["x"] == field.bounding_box()["x"]
        check_layout(page, frame)


def a_secret_can_be_copied_and_then_is_gone(browser):
    with kit(browser, 0) as (_, frame, _):
        frame.evaluate("key => { kit.reveal('Keep it.', key) }", MARKUP)
        expect(frame.get_by_role("textbox", name="Keep it.")).to_have_value(MARKUP)
        frame.get_by_role("button", name="Copy").click()
        expect(frame.get_by_role("button", name="Copied")).to_be_visible()
        frame.get_by_role("button", name="Close").click()
        expect(frame.locator("dialog")).to_have_count(0)
        frame.get_by_label("Name").press("ControlOrMeta+v")
        expect(frame.get_by_label("Name")).to_have_value(MARKUP)


def money_and_shares_keep_small_amounts(browser):
    with kit(browser, 0) as (_, frame, _):
        usd = frame.evaluate("[1200, 0.0064, null].map(kit.format.usd)")
        assert usd == ["$1,200.00", "$0.0064", "–"], usd
        shares = frame.evaluate("[0.4, 0.004, 0 / 0].map(kit.format.percent)")
        assert shares == ["40%", "0.4%", "–"], shares


def data_and_errors_are_text(browser):
    with kit(browser, 1) as (page, frame, things):
        things.rows[0]["name"] = MARKUP
        expect(names(frame)).to_have_text([MARKUP])
        expect(frame.locator("dd").last).to_have_text(MARKUP)
        expect(frame.locator(".u-legend")).to_contain_text(MARKUP[:20])

        things.failing = "rows"
        expect(frame.get_by_role("alert")).to_contain_text(MARKUP)
        expect(names(frame)).to_have_count(1)
        things.failing = "remove"
        expect(frame.get_by_role("alert")).to_have_count(0)

        frame.get_by_role("button", name="Remove").click()
        expect(frame.get_by_role("dialog")).to_contain_text(f"Remove {MARKUP}?")
        frame.get_by_role("button", name="Confirm").click()
        wait_for_polls(page)
        expect(frame.get_by_role("alert")).to_have_text(MARKUP)
        frame.evaluate(
            "text => document.body.append(kit.element('b', {}, text))", MARKUP
        )
        expect(frame.locator("b")).to_have_text(MARKUP)
        expect(frame.locator("img")).to_have_count(0)


def a_typed_key_lasts_as_long_as_the_panel(browser):
    call = "cliproxy.get('/fixture-top')"
    with open_in_panel(browser, URL, "page", None, "blank") as (page, frame):
        frame.evaluate(f"() => {{ window.answer = {call} }}")
        type_key(frame, KEY)
        assert frame.evaluate("answer") == "top"
        frame.goto(frame.url)
        frame.wait_for_function(call)
        stored = page.context.storage_state(indexed_db=True)
        assert KEY not in str(stored) + page.evaluate("JSON.stringify(sessionStorage)")

        page.reload()
        page.frames[1].evaluate(f"() => {{ {call} }}")
        expect(page.frames[1].get_by_role("dialog")).to_be_visible()


with chromium() as browser:
    it_looks_like_the_panel(browser)
    alone_it_follows_the_browser(browser)
    it_speaks_the_panels_language(browser)
    a_table_sorts_and_pages_by_keyboard(browser)
    an_action_asks_first_and_stays_with_its_row(browser)
    a_form_sends_typed_values(browser)
    a_filled_form_sends_back_what_it_was_given(browser)
    a_secret_can_be_copied_and_then_is_gone(browser)
    money_and_shares_keep_small_amounts(browser)
    data_and_errors_are_text(browser)
    a_typed_key_lasts_as_long_as_the_panel(browser)

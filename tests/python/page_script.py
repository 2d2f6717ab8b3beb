"""Checks the page script on the `page` fixture. Arguments: the proxy's URL and management key."""

import sys

from browser import MASKS, chromium, login_record, open_page, type_key
from playwright.sync_api import expect

URL, KEY = sys.argv[1:]
TEXT = "<b a='1'>&amp; \"你好\" + 100%"
START_CALLS = "() => { window.calls = Array.from({length: 8}, () => cliproxy.get('/fixture-top')) }"


def open_blank(browser, record):
    return open_page(browser, URL, "page", record, "blank")


def finish_calls(page):
    type_key(page, KEY)
    assert page.evaluate("Promise.all(calls)") == ["top"] * 8


def a_remembered_login_is_used(browser):
    for form in ["plain", *MASKS]:
        with open_blank(browser, login_record(URL, KEY, form)) as (
            page,
            calls,
        ):
            assert page.evaluate("cliproxy.get('/fixture-top')") == "top", form
            assert KEY not in calls[0].url


def replies_come_back_intact(browser):
    with open_blank(browser, login_record(URL, KEY)) as (page, _):
        for method in ["get", "post"]:
            echo = page.evaluate(f"text => cliproxy.{method}('echo', {{text}})", TEXT)
            assert echo == {"text": TEXT}, echo
        lists = {"many": ["a,b", TEXT], "one": ["c"], "none": []}
        assert page.evaluate("lists => cliproxy.get('lists', lists)", lists) == lists
        assert page.evaluate("cliproxy.get('echo', {ids: [1, 2]})") == {"ids": "1,2"}
        assert page.evaluate("cliproxy.get('text')") == '["<b>"]'
        read = "async blob => [blob.type, ...new Uint8Array(await blob.arrayBuffer())]"
        assert page.evaluate(f"cliproxy.get('bytes').then({read})") == [
            "image/png",
            137,
            255,
            0,
        ]


def a_routes_own_401_is_only_an_error(browser):
    with open_blank(browser, login_record(URL, KEY)) as (page, _):
        caught = (
            "name => cliproxy.get(name).catch(error => [error.status, error.message])"
        )
        assert page.evaluate(caught, "expired") == [
            401,
            "the <upstream's> token expired",
        ]
        assert page.evaluate(caught, "taken") == [409, "that id is taken"]
        assert page.evaluate(caught, "missing")[0] == 404
        assert page.evaluate("cliproxy.get('/fixture-top')") == "top"


def nothing_is_sent_without_a_key(browser):
    another_proxy = login_record(URL, "its-key", api_base=f"{URL}/other")
    for record in [
        None,
        login_record(URL, ""),
        another_proxy,
        "enc::v1::%",
        "enc::v9::AAAA",
    ]:
        with open_blank(browser, record) as (page, calls):
            page.evaluate(START_CALLS)
            expect(page.get_by_role("dialog")).to_be_visible()
            page.keyboard.press("Escape")
            expect(page.get_by_role("dialog")).to_be_visible()
            assert not calls
            finish_calls(page)
            assert len(calls) == 8
            assert KEY not in page.url + page.evaluate(
                "JSON.stringify([localStorage, sessionStorage])"
            )


def the_first_401_stops_every_call(browser):
    with open_blank(browser, login_record(URL, "stale-密钥")) as (
        page,
        calls,
    ):
        page.evaluate(START_CALLS)
        expect(page.get_by_role("dialog")).to_contain_text("refused the key")
        page.reload()
        page.evaluate(START_CALLS)
        expect(page.get_by_role("dialog")).to_be_visible()
        assert len(calls) == 1
        finish_calls(page)
        assert len(calls) == 9


def a_reverse_proxys_prefix_is_kept(browser):
    base = f"{URL}/behind"
    with open_blank(browser, login_record(URL, KEY, api_base=base)) as (
        page,
        calls,
    ):

        def strip_prefix(route):
            route.fulfill(
                response=route.fetch(url=route.request.url.replace(base, URL))
            )

        page.route(f"{base}/**", strip_prefix)
        page.goto(page.url.replace(URL, base))
        assert page.evaluate("cliproxy.post('echo', 1)") == 1
        assert calls[0].url == f"{base}/v0/management/plugins/page/echo"


def a_built_folder_is_served(browser):
    with open_page(browser, URL, "page", login_record(URL, KEY)) as (page, _):
        expect(page.locator("p")).to_have_text("<你好> top")
        expect(page.locator("p")).to_have_css("color", "rgb(1, 2, 3)")
        assert page.evaluate("fetch('.hidden').then(reply => reply.status)") == 404


with chromium() as browser:
    a_built_folder_is_served(browser)
    a_remembered_login_is_used(browser)
    replies_come_back_intact(browser)
    a_routes_own_401_is_only_an_error(browser)
    nothing_is_sent_without_a_key(browser)
    the_first_401_stops_every_call(browser)
    a_reverse_proxys_prefix_is_kept(browser)

//! The script that lets a page call its plugin's routes.

use cliproxy_tests::*;
use serde_json::json;

#[test]
fn the_script_finds_the_key_guards_it_and_reads_replies_intact() {
    let host = Host::builder().plugin(fixture("page"), "").start();
    python("page_script.py", &[&host.url(), MANAGEMENT_KEY]);
}

#[test]
fn the_kit_follows_the_panel_and_shows_data_as_text() {
    let host = Host::builder().plugin(fixture("page"), "").start();
    python("page_kit.py", &[&host.url(), MANAGEMENT_KEY]);
}

#[test]
fn a_page_is_in_the_menu_and_its_routes_need_the_key() {
    let host = Host::builder().plugin(fixture("page"), "").start();
    let menus = &host.plugin("page")["menus"];
    let mut names: Vec<_> =
        menus.as_array().unwrap().iter().map(|it| it["menu"].as_str()).collect();
    names.sort();
    assert_eq!(names, ["Blank", "Built", "Kit"].map(Some));
    host.get(menus[0]["path"].as_str().unwrap()).anonymous().send().ok();

    let echo = || host.manage("GET", "/plugins/page/echo?a=1");
    assert_eq!(echo().send().ok().json(), json!({"a": "1"}));
    assert_eq!(echo().anonymous().send().status, 401);
    assert_eq!(host.get("/v0/resource/plugins/page/echo").anonymous().send().status, 404);
}

#[test]
fn a_repeated_key_fills_a_list_in_the_order_given() {
    let host = Host::builder().plugin(fixture("page"), "").start();
    let lists = host.manage("GET", "/plugins/page/lists?id=b%2Bc&tag=x+y&id=a%3D%25&none=");
    assert_eq!(lists.send().ok().json(), json!({"id": ["b+c", "a=%"], "tag": ["x y"], "none": []}));
}

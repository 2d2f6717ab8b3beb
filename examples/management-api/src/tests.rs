use cliproxy_sdk::testing::*;

use super::*;

#[test]
fn the_route_has_the_data_and_the_page_is_static() {
    let host = Harness::plugin::<Status>().schema(3).start().unwrap();
    let status = host.manage(&TestRequest::get("/plugins/management-api/status")).json();
    assert_eq!((&status["id"], &status["schema"]), (&json!("management-api"), &json!(3)));
    assert_eq!(host.resource(&TestRequest::get("/status")).text(), include_str!("status.html"));
}

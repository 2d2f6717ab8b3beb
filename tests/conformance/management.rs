//! What management routes do with bad input, failing handlers and bad names.

use std::collections::BTreeMap;

use cliproxy_sdk::{prelude::*, testing::*};
use serde::{Deserialize, Deserializer, Serialize};

#[derive(Deserialize)]
struct Number {
    n: u8,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
enum Order {
    Up,
    Down,
}

#[derive(Deserialize, Serialize)]
struct Search {
    #[serde(default)]
    id: Vec<u32>,
    text: Option<String>,
    order: Option<Order>,
    all: Option<bool>,
}

#[derive(Deserialize)]
struct Length(#[serde(deserialize_with = "length")] usize);

fn length<'de, D: Deserializer<'de>>(text: D) -> Result<usize, D::Error> {
    <&str>::deserialize(text).map(str::len)
}

#[management]
struct Calculator;

impl Management for Calculator {
    fn routes(routes: &mut Routes<Self>) {
        routes
            .get("/half", |_, _, Number { n }| Ok(n / 2))
            .post("/half", |_, _, Number { n }| Ok(n / 2))
            .get("/search", |_, _, search: Search| Ok(search))
            .get("/pairs", |_, _, pairs: Vec<(String, u8)>| Ok(pairs))
            .get("/numbered", |_, _, map: BTreeMap<u8, String>| Ok(map))
            .get("/length", |_, _, map: BTreeMap<String, Length>| Ok(map["of"].0))
            .get("/fails", |_, _, ()| -> Result<()> { Err(Error::internal("the cause")) })
            .get("/panics", |_, _, ()| -> Result<()> { panic!("another cause") });
    }
}

#[test]
fn input_that_does_not_fit_is_a_400() {
    let host = Harness::new::<Calculator>("");
    assert_eq!(host.manage(&TestRequest::get("/half?n=8")).json(), 4);
    assert_eq!(host.manage(&TestRequest::post("/half", json!({"n": 8}))).json(), 4);
    for request in [
        TestRequest::get("/half"),
        TestRequest::get("/half?n=many"),
        TestRequest::post("/half", ""),
        TestRequest::post("/half", "{"),
        TestRequest::post("/half", json!({"n": 256})),
    ] {
        assert_eq!(host.manage(&request).status(), 400, "{request:?}");
    }
}

#[test]
fn a_query_fills_each_type_and_its_errors_name_the_key() {
    let host = Harness::new::<Calculator>("");
    let get = |path: &str| host.manage(&TestRequest::get(path)).json();
    assert_eq!(
        get("/search?id=2&text=a&order=down&id=1&text=b&all=true&other=1&other=2"),
        json!({"id": [2, 1], "text": "a,b", "order": "down", "all": true})
    );
    assert_eq!(get("/search?id=7")["id"], json!([7]));
    assert_eq!(get("/search?id=&text="), json!({"id": [], "text": "", "order": null, "all": null}));
    assert_eq!(get("/pairs?a=1&a=2"), json!([["a", 1], ["a", 2]]));
    for (query, cause) in [
        ("id=1&id=x", "`id`: invalid digit"),
        ("all=true&all=false", "`all`: takes one value"),
        ("order=left", "`order`: unknown variant"),
    ] {
        let said = get(&format!("/search?{query}"))["error"].to_string();
        assert!(said.contains(cause), "{said}");
    }
}

#[test]
fn a_querys_key_can_be_a_number_and_its_value_can_be_borrowed() {
    let host = Harness::new::<Calculator>("");
    let answers = ["/numbered?1=a", "/length?of=abc"];
    let answers = answers.map(|path| host.manage(&TestRequest::get(path)).json());
    assert_eq!(answers, [json!({"1": "a"}), json!(3)]);
}

#[test]
fn only_the_log_learns_why_a_handler_failed() {
    let host = Harness::new::<Calculator>("");
    for (path, cause) in [("/fails", "the cause"), ("/panics", "another cause")] {
        let reply = host.manage(&TestRequest::get(path));
        assert_eq!(reply.status(), 500);
        assert_eq!(reply.json()["error"], "a plugin failed; the proxy's log has the cause");
        assert!(host.logged(&format!("{path}: ")) && host.logged(cause), "{:?}", host.logs());
    }
}

#[test]
fn a_bad_name_is_reported() {
    macro_rules! refused {
        ($name:literal, $cause:literal) => {{
            #[management]
            struct Misnamed;

            impl Management for Misnamed {
                fn routes(routes: &mut Routes<Self>) {
                    routes.get("first", |_, _, ()| Ok(())).get($name, |_, _, ()| Ok(()));
                }
            }
            let host = Harness::plugin::<Misnamed>().start().unwrap();
            let mounts = json!({"BasePath": "/v0/management", "ResourceBasePath": "/r/id"});
            let failure = host.call("management.register", mounts).unwrap_err();
            let said = failure.message + &host.logs().concat();
            assert!(said.contains(concat!("`", $name, "` ", $cause)), "{said}");
        }};
    }
    refused!("first", "is taken");
    refused!("config", "is taken");
    refused!("users/:id", "must be an exact path");
}

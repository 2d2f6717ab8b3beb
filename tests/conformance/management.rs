//! What management routes do with bad input, failing handlers and bad names.

use cliproxy_sdk::{prelude::*, testing::*};
use serde::Deserialize;

#[derive(Deserialize)]
struct Number {
    n: u8,
}

#[management]
struct Calculator;

impl Management for Calculator {
    fn routes(routes: &mut Routes<Self>) {
        routes
            .get("/half", |_, _, Number { n }| Ok(n / 2))
            .post("/half", |_, _, Number { n }| Ok(n / 2))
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

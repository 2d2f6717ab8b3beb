use cliproxy_sdk::testing::*;

use super::*;

fn post(host: &Harness, body: impl Into<TestBody>) -> Outcome {
    host.manage(&TestRequest::post("/plugins/host-callback-auth-files/run", body))
}

#[test]
fn a_saved_file_is_listed_and_read() {
    let host = Harness::new::<AuthFiles>("");
    let file = json!({"type": "codex", "token": "t"});
    post(&host, json!({"op": "save", "name": "a.json", "json": file}));
    let index = post(&host, "").json()["files"][0]["auth_index"].take();
    assert_eq!(post(&host, json!({"op": "get", "auth_index": index})).json()["json"], file);
    let runtime = post(&host, json!({"op": "get_runtime", "auth_index": index})).json();
    assert_eq!(runtime["auth"]["status"], "active");
}

#[test]
fn mistakes_are_named() {
    let host = Harness::new::<AuthFiles>("");
    for (body, status, cause) in [
        (json!({"op": "get"}), 400, "auth_index"),
        (json!({"op": "erase"}), 400, "`save`"),
        (json!({"op": "save", "name": "a.txt", "json": {}}), 502, "must end with .json"),
    ] {
        let reply = post(&host, body);
        assert!(reply.status() == status && reply.text().contains(cause), "{reply:?}");
    }
}

#[test]
fn the_page_reads_no_credential() {
    let host = Harness::new::<AuthFiles>("");
    assert_eq!(host.resource(&TestRequest::get("/status?op=list")).status(), 200);
    assert!(host.callbacks().iter().all(|(method, _)| !method.starts_with("host.auth")));
}

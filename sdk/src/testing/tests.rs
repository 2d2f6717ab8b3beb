//! The host's traps, shown with plugins that fall into them. The SDK's own would not.

use std::sync::{Arc, Mutex};

use cliproxy_abi::method::*;

use super::go::{self, Struct};
use super::state::Host;
use super::*;
use crate::host::Transport;
use crate::runtime::Instance;

type Handler = dyn Fn(&Arc<Host>, &str, &Value) -> Value + Send + Sync;

/// A plugin in plain JSON. It answers with the schema in its settings, or else the host's.
struct Plain {
    host: Arc<Host>,
    capabilities: Value,
    handler: Box<Handler>,
    frames: Arc<Mutex<Vec<(String, String)>>>,
}

impl Instance for Plain {
    fn call(&self, method: &str, request: &[u8]) -> Vec<u8> {
        let frame = String::from_utf8_lossy(request).into_owned();
        self.frames.lock().unwrap().push((method.to_owned(), frame));
        let request = go::decode_bodies(serde_json::from_slice(request).unwrap());
        let result = match method {
            PLUGIN_REGISTER | PLUGIN_RECONFIGURE => {
                let too_new = request.text("config_yaml").contains("too_new");
                json!({
                    "schema_version": self.host.schema + u32::from(too_new),
                    "metadata": {"Name": "n", "Version": "1", "Author": "a", "GitHubRepository": "r"},
                    "capabilities": self.capabilities,
                })
            }
            FRONTEND_AUTH_IDENTIFIER => json!({"identifier": "plain"}),
            _ => go::encode_bodies((self.handler)(&self.host, method, &request)),
        };
        go::marshal(&json!({"ok": true, "result": result}))
    }

    fn shutdown(&self) {}
}

type Frames = Arc<Mutex<Vec<(String, String)>>>;

fn start(
    schema: u32,
    flags: &[&str],
    handler: impl Fn(&Arc<Host>, &str, &Value) -> Value + Send + Sync + 'static,
) -> (Harness, Frames) {
    let (host, frames) =
        (Arc::new(Host::new(schema, std::time::SystemTime::now())), Frames::default());
    let mut capabilities =
        json!({"executor_input_formats": ["openai"], "executor_output_formats": ["openai"]});
    flags.iter().for_each(|flag| capabilities[flag] = true.into());
    let plugin = Plain {
        host: host.clone(),
        capabilities,
        handler: Box::new(handler),
        frames: frames.clone(),
    };
    let harness = Harness {
        host,
        plugin: Box::new(plugin),
        registration: Default::default(),
        setup: Harness::library("plain.so"),
        folder: Arc::new(tempfile::tempdir().unwrap()),
    };
    harness.start().unwrap();
    (harness, frames)
}

fn answering(schema: u32, flag: &str, reply: &Value) -> Harness {
    let reply = reply.clone();
    start(schema, &[flag], move |_, _, _| reply.clone()).0
}

fn callback(host: &Arc<Host>, method: &str, request: Value) -> Result<Value, Failure> {
    let mut reply = Vec::new();
    host.call(method, &go::marshal(&request), &mut |bytes| reply = bytes.to_vec()).unwrap();
    go::open(&reply)
}

fn emit(host: &Arc<Host>, request: &Value) -> bool {
    let chunk = json!({"stream_id": request["stream_id"], "payload": go::bytes("x")});
    callback(host, HOST_STREAM_EMIT, chunk).is_ok()
}

#[test]
fn a_start_repeats_itself_and_frames_are_written_as_go_writes_them() {
    let (host, frames) = start(3, &["frontend_auth_provider"], |_, _, _| json!({}));
    host.authenticate(&TestRequest::get("/a<b>&"));
    let frames = frames.lock().unwrap();
    assert_eq!(frames.iter().filter(|(method, _)| method == PLUGIN_RECONFIGURE).count(), 5);
    let frame = &frames[6].1;
    assert!(frame.contains(r#""/a\u003cb\u003e\u0026""#) && frame.contains(r#""Query":null"#));
}

#[test]
fn a_schema_above_the_hosts_drops_the_plugin_unless_the_host_is_new() {
    for (schema, stays) in [(3, false), (11, true)] {
        let host = answering(schema, "request_interceptor", &json!({"Terminate": true}));
        assert!(host.configure("too_new: true").unwrap_err().message.contains("not supported"));
        assert_eq!(host.intercept_before(&TestRequest::chat("hi")).is_refused(), stays);
    }
}

#[test]
fn old_hosts_ignore_refusals() {
    let request = TestRequest::chat("hi").candidates(["a", "b"]);
    let terminate = |schema| answering(schema, "request_interceptor", &json!({"Terminate": true}));
    assert!(!terminate(1).intercept_before(&request).is_refused());
    assert!(terminate(2).intercept_before(&request).is_refused());
    let pick = |schema, reply| answering(schema, "scheduler", reply).pick(&request);
    let reject = json!({"Handled": true, "Reject": true});
    assert_eq!(pick(6, &reject), Ok(Picked::Pass));
    assert_eq!(pick(7, &reject).unwrap_err().code, "auth_unavailable");
    let exclude = json!({"ExcludeCandidates": ["a"]});
    assert_eq!(pick(10, &exclude), Ok(Picked::Pass));
    assert_eq!(pick(11, &exclude), Ok(Picked::Excluding { ids: vec!["a".into()], delegate: None }));
    let deny = json!({"DenyMessage": "no"});
    let verdict =
        |schema| answering(schema, "frontend_auth_provider", &deny).authenticate(&request);
    assert_eq!(verdict(10), Verdict::NotMine);
    assert_eq!(verdict(11), Verdict::Denied { status: 403, message: "no".into() });
}

#[test]
fn a_seventeenth_chunk_before_the_call_returns_is_reported() {
    let burst = |count| {
        let (host, _) = start(3, &["executor"], move |host, _, request| {
            (0..count).for_each(|_| _ = emit(host, request));
            callback(host, HOST_STREAM_CLOSE, json!({"stream_id": request["stream_id"]})).unwrap()
        });
        host.execute(&TestRequest::chat("hi").stream())
    };
    assert_eq!(burst(16).chunks().len(), 16);
    assert!(burst(17).text().contains("17th chunk"));
}

#[test]
fn a_slow_client_holds_the_plugin_back_and_one_that_leaves_ends_it() {
    let (sender, emitted) = std::sync::mpsc::channel();
    let (host, _) = start(3, &["executor"], move |host, _, request| {
        let (host, request, sender) = (host.clone(), request.clone(), sender.clone());
        std::thread::spawn(move || {
            sender.send((0..).take_while(|_| emit(&host, &request)).count())
        });
        json!({})
    });
    let mut stream = host.open_stream(&TestRequest::chat("hi")).unwrap();
    assert_eq!(stream.by_ref().take(4).count(), 4);
    host.wait_until(|host| host.callbacks().len() == 4 + 16 + 1);
    drop(stream);
    assert_eq!(emitted.recv().unwrap(), 4 + 16);
}

#[test]
fn a_patcher_replaces_the_intercept_unless_the_body_is_omitted() {
    let run = |flags: &[&str], edits: Value| {
        let (host, _) = start(11, flags, move |_, method, request| match method {
            REQUEST_PATCH_BODY_BEFORE => json!({"edits": edits}),
            _ => json!({"Headers": {"x-body": [request["Body"].to_string()]}}),
        });
        host.intercept_before(&TestRequest::new("openai", r#"{"a":1}"#))
    };
    let flags = [
        "request_interceptor",
        "request_body_patcher_before",
        "request_interceptor_omit_body_before",
    ];
    let edit = |start, end, text| json!({"start": start, "end": end, "replacement": text});
    let patched = run(&flags[..2], json!([edit(5, 6, "22"), edit(2, 3, "b")]));
    assert_eq!((&*patched.text(), patched.header("x-body")), (r#"{"b":22}"#, None));
    for bad in
        [json!([edit(5, 6, "2"), edit(4, 6, "")]), json!([edit(5, 9, "")]), json!([edit(0, 1, "")])]
    {
        let kept = run(&flags, bad);
        assert_eq!((&*kept.text(), kept.header("x-body")), (r#"{"a":1}"#, Some("null")));
        assert!(kept.error().is_some());
    }
}

#[test]
fn management_json_is_escaped_before_schema_6_and_a_menu_route_needs_no_key() {
    let host = |schema| {
        let handler = |_: &Arc<Host>, method: &str, _: &Value| match method {
            MANAGEMENT_REGISTER => json!({"routes": [{"Path": "a"}, {"Path": "b", "Menu": "B"}]}),
            _ => json!({"Body": r#"["<'&"]"#}),
        };
        start(schema, &["management_api"], handler).0
    };
    assert_eq!(host(5).manage(&TestRequest::get("/a")).json()[0], "&lt;&#39;&amp;");
    assert_eq!(host(6).manage(&TestRequest::get("/a")).json()[0], "<'&");
    assert_eq!(host(6).manage(&TestRequest::get("/b")).status(), 404);
    assert_eq!(host(6).resource(&TestRequest::get("/b")).status(), 200);
}

#[test]
fn callbacks_differ_by_host() {
    let [old, new] = [3, 11].map(|schema| answering(schema, "scheduler", &json!({})));
    let open = |host: &Harness| callback(&host.host, HOST_HTTP_OPERATION_OPEN, json!({}));
    assert!(open(&old).unwrap_err().message.starts_with("unsupported host callback"));
    assert!(open(&new).is_ok());
    let stale = |host: &Harness| {
        host.on_http("", TestReply::new("").status(429));
        callback(&host.host, HOST_HTTP_DO, json!({"url": "u", "host_callback_id": "closed"}))
    };
    assert_eq!(stale(&old).unwrap()["StatusCode"], 429);
    assert_eq!(stale(&new).unwrap_err().message, "host callback ID is not open");
    let unknown_model = |host: &Harness| callback(&host.host, HOST_MODEL_EXECUTE, json!({}));
    assert_eq!([&old, &new].map(|host| unknown_model(host).unwrap_err().status), [None, Some(400)]);
    old.shutdown();
    assert!(callback(&old.host, HOST_LOG, json!({})).is_err());
    assert_eq!(old.late_callbacks(), [HOST_LOG]);
}

#[test]
fn flags_are_checked_and_spelled_as_go_does() {
    let (host, _) = start(3, &["command_line_plugin"], |_, method, request| match method {
        COMMAND_LINE_REGISTER => json!({"Flags": [{"Name": "wait", "Type": "duration"}]}),
        _ => json!({"Stdout": request["TriggeredFlags"]["wait"]["Value"]}),
    });
    assert_eq!(host.command(["-wait", "90s"]).unwrap().stdout, "1m30s");
    assert!(host.command(["--wait=soon"]).is_err() && host.command(["-other"]).is_err());
}

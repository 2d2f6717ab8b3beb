//! HTTP, models, credentials and the log, as the host gets them.

use std::{collections::HashMap, io::Read, sync::Mutex, time::Duration};

use cliproxy_sdk::credential::CredentialIndex;
use cliproxy_sdk::{AffinityStatus, ErrorKind, WireProfile, prelude::*, testing::*};

type Task = Box<dyn FnOnce(&Context) + Send>;

/// Tasks on their way to the plugin, by the model name of the request that runs them.
static TASKS: Mutex<Vec<(String, Task)>> = Mutex::new(Vec::new());

#[executor(input = "chat-completions", output = "chat-completions")]
#[plugin(export = false)]
struct Runner;

impl Executor for Runner {
    fn execute(&self, cx: &Context, request: &ExecuteRequest) -> Result<Response> {
        let task = TASKS.lock().unwrap().extract_if(.., |(name, _)| name == request.model()).next();
        task.unwrap().1(cx);
        Ok(Response::new("{}"))
    }
}

fn host(schema: u32) -> Harness {
    Harness::plugin::<Runner>().schema(schema).start().unwrap()
}

#[track_caller]
fn run(host: &Harness, task: impl FnOnce(&Context) + Send + 'static) {
    let name = host.folder().display().to_string();
    TASKS.lock().unwrap().push((name.clone(), Box::new(task)));
    assert_eq!(
        host.execute(&TestRequest::chat("hi").model(&name)).status(),
        200,
        "{:?}",
        host.logs()
    );
}

#[test]
fn a_request_carries_its_parts_and_the_callback_id() {
    let host = host(3);
    host.on_http("/token", TestReply::new("ok"));
    run(&host, |cx| {
        let request = cx
            .http()
            .post("http://upstream.test/token?a=1")
            .query(&[("q", "x&y")])
            .form(&[("code", "a b")]);
        let reply =
            request.bearer(&" key\n".into()).header("x-note", "one\r\nx-evil: two").send().unwrap();
        assert_eq!(reply.text().unwrap(), "ok");
    });
    let sent = &host.http_requests()[0];
    assert_eq!((sent.url(), sent.text()), ("http://upstream.test/token?a=1&q=x%26y", "code=a+b"));
    assert_eq!(sent.header("authorization"), Some("Bearer key"));
    assert_eq!(sent.header("x-note"), Some("one  x-evil: two"));
    assert!(sent.wire()["host_callback_id"].is_string());
}

#[test]
fn an_upstreams_refusal_keeps_its_status_and_loses_the_key() {
    let host = host(3);
    host.on_http(
        "/busy",
        TestReply::new("key sk-0123456789 is busy").status(429).header("retry-after", "7"),
    );
    run(&host, |cx| {
        let request = || cx.http().get("http://upstream.test/busy").bearer(&"sk-0123456789".into());
        for error in [
            request().send().unwrap().error_for_status().unwrap_err(),
            request().stream().unwrap().error_for_status().unwrap_err(),
        ] {
            assert_eq!(error.to_string(), "key [redacted] is busy");
            assert_eq!(
                (error.status(), error.retry_after()),
                (Some(StatusCode::TOO_MANY_REQUESTS), Some(Duration::from_secs(7)))
            );
        }
        let unreachable =
            cx.http().get("http://upstream.test/gone?key=sk-0123456789").send().unwrap_err();
        assert_eq!((unreachable.kind(), unreachable.status()), (ErrorKind::Host, None));
        assert!(
            unreachable.to_string().contains("/gone") && !unreachable.to_string().contains("sk-0")
        );
    });
}

#[test]
fn a_stream_gives_events_or_bytes_fails_when_cut_and_closes_on_drop() {
    let host = host(3);
    let text = ": hello\r\nevent: a\r\ndata: é\r\ndata: 2\r\n\r\ndata: half".as_bytes();
    host.on_http("/cut", TestReply::chunks(text.iter().map(|&byte| vec![byte])).cut());
    host.on_http("/hang", TestReply::events(["1"]).hang());
    run(&host, move |cx| {
        let open = |path| cx.http().get(format!("http://upstream.test/{path}")).stream().unwrap();
        let events: Vec<_> = open("cut").events().collect();
        let [Ok(event), Err(_)] = &events[..] else { panic!("{events:?}") };
        assert_eq!((event.name(), event.data()), (Some("a"), "é\n2"));

        let mut bytes = Vec::new();
        let error = Error::from(open("cut").read_to_end(&mut bytes).unwrap_err());
        assert_eq!((&*bytes, error.code()), (text, Some(cliproxy_sdk::ErrorCode::StreamTruncated)));
        assert!(open("hang").events().next().is_some());
    });
    let closes =
        host.callbacks().into_iter().filter(|(method, _)| method == "host.http.stream_close");
    assert_eq!(closes.count(), 3);
}

#[test]
fn timeouts_and_cancellation_work_on_every_host() {
    for schema in [1, 3, 11] {
        time_out_and_cancel(&host(schema));
    }
}

fn time_out_and_cancel(host: &Harness) {
    host.on_model("silent", TestReply::silence()).on_model("slow", TestReply::chunks(["1"]).hang());
    host.on_http("/silent", TestReply::silence())
        .on_http("/slow", TestReply::events(["1"]).hang())
        .on_http("/quick", TestReply::new("ok"));
    run(host, |cx| {
        let get = |path| cx.http().get(format!("http://upstream.test/{path}"));
        let limit = Duration::from_millis(50);
        assert_eq!(get("silent").timeout(limit).send().unwrap_err().kind(), ErrorKind::TimedOut);
        let slow =
            get("slow").timeout(limit).stream().and_then(|stream| stream.events().last().unwrap());
        assert_eq!(slow.unwrap_err().kind(), ErrorKind::TimedOut);
        let idle = get("slow").idle_timeout(limit).stream();
        let idle = idle.and_then(|stream| stream.events().last().unwrap()).unwrap_err();
        assert!(idle.to_string().ends_with("sent nothing for 50ms"), "{idle}");

        let model = |name| cx.models().request(name, Format::Gemini, "{}");
        assert_eq!(model("silent").timeout(limit).send().unwrap_err().kind(), ErrorKind::TimedOut);
        let slow = model("slow").idle_timeout(limit).stream();
        let slow = slow.and_then(|mut stream| stream.chunk().and_then(|_| stream.chunk()));
        assert_eq!(slow.unwrap_err().kind(), ErrorKind::TimedOut);
        assert!(get("quick").timeout(Duration::MAX).send().is_ok());

        let mut request = get("slow");
        let canceller = request.canceller().unwrap();
        let mut events = request.stream().unwrap().events();
        assert!(events.next().unwrap().is_ok());
        canceller.cancel();
        assert_eq!(events.next().unwrap().unwrap_err().kind(), ErrorKind::Canceled);
        assert!(!cx.is_canceled(), "the client is still there");
    });
    host.wait_until(|host| host.open_upstreams() == 0);
}

#[test]
fn a_client_that_leaves_is_noticed() {
    for schema in [3, 11] {
        let host = host(schema);
        host.on_http("/silent", TestReply::silence());
        std::thread::scope(|threads| {
            threads.spawn(|| {
                host.wait_until(|host| !host.http_requests().is_empty());
                host.disconnect();
            });
            let (tell, told) = std::sync::mpsc::channel();
            let name = host.folder().display().to_string();
            let task = move |cx: &Context| {
                let before = cx.is_canceled()
                    || cx.wait_for_cancel(Duration::from_millis(1)).is_ok_and(|left| left);
                let _ = cx.clone().http().get("http://upstream.test/silent").send();
                tell.send([before, cx.is_canceled(), cx.detach().is_canceled()]).unwrap();
            };
            TASKS.lock().unwrap().push((name.clone(), Box::new(task)));
            host.execute(&TestRequest::chat("hi").model(&name));
            assert_eq!(told.recv().unwrap(), [false, true, false]);
        });
    }
}

#[test]
fn an_old_host_is_not_sent_what_it_would_ignore() {
    let host = host(3);
    run(&host, |cx| {
        let get = || cx.http().get("http://upstream.test/");
        let errors = [
            get().wire_profile(WireProfile::default()).stream().unwrap_err(),
            cx.models()
                .request("m", Format::Gemini, "{}")
                .credential_id("a.json")
                .send()
                .unwrap_err(),
            cx.wait_for_cancel(Duration::ZERO).unwrap_err(),
            cx.credentials().models(None).unwrap_err(),
            cx.credentials().reset_cooldown(&CredentialIndex::new("1")).unwrap_err(),
            cx.credentials().affinity("p", "m", "s").unwrap_err(),
        ];
        assert!(errors.iter().all(|error| error.kind() == ErrorKind::Unsupported), "{errors:?}");
    });
    assert!(host.http_requests().is_empty() && host.model_requests().is_empty());
}

#[test]
fn a_model_request_uses_the_hosts_own_names_and_a_failure_has_no_invented_status() {
    for (schema, status) in [(3, None), (11, Some(StatusCode::TOO_MANY_REQUESTS))] {
        let host = host(schema);
        host.on_model("busy", TestReply::new("slow down").status(429));
        run(&host, move |cx| {
            let request = cx
                .models()
                .request("busy", Format::ChatCompletions, "{}")
                .output(Format::Anthropic);
            assert_eq!(request.send().unwrap_err().status(), status);
        });
        let sent = host.model_requests()[0].wire().clone();
        assert_eq!([&sent["entry_protocol"], &sent["exit_protocol"]], ["openai", "claude"]);
    }
}

#[test]
fn every_credential_call_decodes_the_hosts_reply() {
    let host = host(11);
    for method in ["list", "get", "get_runtime", "save"] {
        let recorded: Value = serde_json::from_slice(&cliproxy_tests::frame(&format!(
            "host/host.auth.{method}.json"
        )))
        .unwrap();
        host.on_callback(&format!("host.auth.{method}"), move |_| Ok(recorded["result"].clone()));
    }
    host.on_callback("host.auth.models", |_| {
        Ok(json!({"credentials": [{"id": "a", "auth_index": "1", "models": null}]}))
    });
    host.on_callback("host.routing.reset_cooldown", |request| {
        Ok(json!({"models": [request["auth_index"]]}))
    });
    host.on_callback("host.affinity.lookup", |_| Ok(json!({"status": "bound", "auth_index": "1"})));
    run(&host, |cx| {
        let credentials = cx.credentials();
        let listed = credentials.list().unwrap().remove(0);
        assert_eq!(
            (&*listed.index, listed.next_retry_after, listed.created_at.is_some()),
            ("48d6eba3bc7d9007", None, true)
        );
        assert_eq!(credentials.info(&listed.index).unwrap().label, "spy one");
        assert_eq!(
            credentials.file(&listed.index).unwrap().json::<Value>().unwrap()["token"],
            "tok-fake-1"
        );
        assert_eq!(
            credentials.save("saved.json", &json!({})).unwrap(),
            "/srv/cpa/auths/saved.json"
        );
        assert!(credentials.models(None).unwrap()[0].models.is_empty());
        let affinity = credentials.affinity("p", "m", "s").unwrap();
        assert_eq!(affinity.status, AffinityStatus::Bound);
        assert_eq!(credentials.reset_cooldown(&affinity.index.unwrap()).unwrap(), ["1"]);
        assert_eq!(credentials.find(&listed.id).unwrap().unwrap().index, listed.index);
        assert!(credentials.find("gone.json").unwrap().is_none());
    });
}

#[test]
fn an_index_is_compared_shown_and_stored_as_its_text() {
    let index = CredentialIndex::new("7f");
    let text: String = (&index).into();
    assert_eq!([index == "7f", "7f" == index, index == text, text == index], [true; 4]);
    assert_eq!(format!("{index:>3} {index:?}"), r#" 7f "7f""#);

    let saved = json!({"7f": 1});
    let by_text: HashMap<String, u8> = serde_json::from_value(saved.clone()).unwrap();
    let by_index: HashMap<CredentialIndex, u8> = serde_json::from_value(saved.clone()).unwrap();
    assert_eq!([by_text[index.as_str()], by_index[&index], by_index["7f"]], [1; 3]);
    assert_eq!(json!(by_index), saved);
}

#[test]
fn a_header_keeps_all_its_values_in_both_directions() {
    let host = host(3);
    let reply = TestReply::new("{}").header("link", "a").append_header("Link", "b, c");
    host.on_http("", reply.clone()).on_model("m", reply);
    run(&host, |cx| {
        let get = cx.http().get("http://up/").header("x-n", "1").header("x-m", "0");
        let ask = cx.models().request("m", Format::Gemini, "{}").header("x-n", "1");
        for reply in [get.append_header("X-N", "2").send(), ask.append_header("X-N", "2").send()] {
            let headers = reply.unwrap().headers().clone();
            assert!(headers.get_all("link").eq(["a", "b, c"]));
            assert!(headers.get_list("link").eq(["a", "b", "c"]));
        }
    });
    for sent in [&host.http_requests()[0], &host.model_requests()[0]] {
        assert_eq!(sent.header_values("x-n"), ["1", "2"]);
    }
}

#[test]
fn text_cannot_forge_a_log_line() {
    let host = host(3);
    run(&host, |_| log::warn!("a\n[error] b"));
    assert_eq!(host.logs(), [format!(r"warn: {}: a\n[error] b", host.id())]);
}

#[test]
fn a_failure_that_comes_as_a_200_loses_the_key_and_a_success_keeps_it() {
    let host = host(3);
    let failure = r#"{"error":{"message":"bad token-0123456789"}}"#;
    host.on_http("/whole", TestReply::new(failure))
        .on_http("/events", TestReply::events([failure]));
    host.on_http("/token", TestReply::new(r#"{"error":null,"refresh_token":"token-0123456789"}"#));
    run(&host, |cx| {
        let (post, secret) = (
            |path| cx.http().post(format!("http://upstream.test/{path}")),
            json!({"refresh_token": "token-0123456789"}),
        );
        let clean = r#"{"error":{"message":"bad [redacted]"}}"#;
        assert_eq!(post("whole").form(&secret).send().unwrap().text().unwrap(), clean);
        assert_eq!(
            post("events").json(&secret).stream().unwrap().events().next().unwrap().unwrap().data(),
            clean
        );
        assert!(
            post("token")
                .form(&secret)
                .send()
                .unwrap()
                .text()
                .unwrap()
                .contains("token-0123456789")
        );
    });
}

#[test]
fn a_stream_that_is_short_or_closed_by_shutdown_does_not_read_as_complete() {
    let host = host(3);
    host.on_http("/short", TestReply::chunks(["half"]).header("content-length", "100"));
    host.on_http("/hang", TestReply::chunks(["half"]).hang());
    let (send, result) = std::sync::mpsc::channel();
    run(&host, move |cx| {
        let open = |cx: &Context, path| {
            cx.http().get(format!("http://upstream.test/{path}")).stream().unwrap()
        };
        assert!(open(cx, "short").read_to_end(&mut Vec::new()).is_err());
        let mut outliving = open(&cx.detach(), "hang");
        std::thread::spawn(move || {
            send.send(outliving.read_to_end(&mut Vec::new()).map_err(Error::from))
        });
    });
    let reads = |host: &Harness| {
        host.callbacks().iter().filter(|(method, _)| method == "host.http.stream_read").count()
    };
    host.wait_until(|host| reads(host) == 4);
    assert!(host.http_requests()[1].wire().get("host_callback_id").is_none());
    host.shutdown();
    assert_eq!(result.recv().unwrap().unwrap_err().kind(), ErrorKind::ShuttingDown);
}

#[test]
fn a_new_host_gets_each_option_under_its_own_key() {
    let host = host(11);
    host.on_model("m", TestReply::new("{}")).on_http("/", TestReply::new(""));
    run(&host, |cx| {
        let request =
            cx.models().request("m", Format::Gemini, "{}").query(&[("a", "1&2")]).alt("sse");
        request
            .provider("p")
            .credential_id("c")
            .proxy_url("socks5://x")
            .path("/v1/y")
            .caller_scope("s")
            .send()
            .unwrap();
        let mut profile = WireProfile::default();
        (profile.http1_only, profile.header_order) = (true, vec!["Host".into()]);
        cx.http().get("http://upstream.test/").wire_profile(profile).send().unwrap();
    });
    let sent = host.model_requests()[0].wire().clone();
    let options = ["alt", "forced_provider", "auth_id", "proxy_url", "path", "caller_scope"]
        .map(|key| sent[key].clone());
    assert_eq!(options, ["sse", "p", "c", "socks5://x", "/v1/y", "s"]);
    assert_eq!(sent["query"]["a"], json!(["1&2"]));
    let profile =
        json!({"http1_only": true, "disable_auto_compression": false, "header_profile": ["Host"]});
    assert_eq!(host.http_requests()[0].wire()["wire_profile"], profile);
}

#[test]
fn a_responses_failure_loses_the_key_in_either_shape() {
    let host = host(3);
    let events = [
        r#"{"type":"error","message":"token-0123456789"}"#,
        r#"{"response":{"error":{"message":"token-0123456789"}}}"#,
        r#"{"response":{"error":null,"text":"token-0123456789"}}"#,
    ];
    host.on_http("/", TestReply::events(events));
    run(&host, |cx| {
        let request = cx.http().get("http://upstream.test/").bearer(&"token-0123456789".into());
        let events = request.stream().unwrap().events();
        let quoted: Vec<_> = events.map(|event| event.unwrap().data().contains("token-")).collect();
        assert_eq!(quoted, [false, false, true]);
    });
}

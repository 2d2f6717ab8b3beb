//! What is a difference, and what becomes of one.

use super::*;

fn picking(id: &str) -> Puppet {
    Puppet::new("scheduler").on("scheduler.pick", json!({"Handled": true, "AuthID": id}))
}

#[test]
fn every_capability_gets_calls() {
    let body = json!({"Body": bytes("changed")});
    for (capability, method, reply, place) in [
        ("scheduler", "scheduler.pick", json!({"Handled": true, "AuthID": "first.json"}), "pick"),
        (
            "model_router",
            "model.route",
            json!({"Handled": true, "TargetKind": "provider", "Target": "codex"}),
            "route",
        ),
        ("request_interceptor", "request.intercept_after", json!({"Terminate": true}), "refused"),
        (
            "request_interceptor",
            "request.intercept_before",
            json!({"ClearHeaders": ["Authorization"]}),
            "headers.authorization",
        ),
        (
            "response_interceptor",
            "response.intercept_after",
            json!({"ClearHeaders": ["X-Request-Id"]}),
            "headers.x-request-id",
        ),
        (
            "response_stream_interceptor",
            "response.intercept_stream_chunk",
            json!({"DropChunk": true}),
            "reply",
        ),
        ("request_translator", "request.translate", body.clone(), "body"),
        ("response_translator", "response.translate", body.clone(), "body"),
        ("response_before_translator", "response.normalize_before", body.clone(), "body"),
        ("thinking_applier", "thinking.apply", body, "body"),
        (
            "frontend_auth_provider",
            "frontend_auth.authenticate",
            json!({"Authenticated": true}),
            "verdict",
        ),
        ("model_provider", "model.static", json!({"Models": [{"ID": "m"}]}), "result"),
        ("auth_provider", "auth.parse", json!({"Handled": true}), "result"),
        ("auth_provider", "auth.refresh", json!({"Auth": {"Label": "x"}}), "result"),
        ("auth_provider", "auth.login.poll", json!({"Status": "pending"}), "result"),
        ("quota_provider", "quota.fetch", json!({"summary": "x"}), "result"),
        ("command_line_plugin", "command_line.execute", json!({"ExitCode": 3}), "result"),
        ("management_api", "management.handle", json!({"StatusCode": 400}), "status"),
    ] {
        let identifiers = ["auth", "quota", "frontend_auth"].map(|it| format!("{it}.identifier"));
        let old = (identifiers.iter())
            .fold(Puppet::new(capability), |it, method| it.on(method, json!({"identifier": "p"})))
            .on("command_line.register", json!({"Flags": [{"Name": "go"}]}))
            .on("management.register", json!({"routes": [{"Method": "POST", "Path": "/p/run"}]}));
        let new = old.clone().on(method, reply);
        Folder::new().compare(&old, &new, &[]).exits(1, &[method, &format!("  at   {place}\n")]);
    }
}

#[test]
fn a_notice_is_compared_by_its_calls_to_the_host() {
    for (capability, method) in [
        ("usage_plugin", "usage.handle"),
        ("request_lifecycle_plugin", "request.complete"),
        ("websocket_response_observer", "websocket.response_event"),
    ] {
        let saved = json!({"name": "a.json", "json": {"type": "p"}});
        let saving = Puppet::new(capability).step(method, "", "host.auth.save", saved);
        differs(&Puppet::new(capability), &saving, "host");
    }
}

#[test]
fn what_a_reply_says_besides_its_text() {
    let text = chat_chunk(json!({"content": "Hi"}), None);
    let ending = |change: fn(&mut Value)| {
        let mut last = chat_chunk(json!({}), Some("stop"));
        change(&mut last);
        Puppet::executor("openai").chunks(&[&text, &last])
    };
    let old = ending(|_| {});
    differs(
        &old,
        &ending(|it| it["choices"][0]["finish_reason"] = "length".into()),
        "reply.finish",
    );
    differs(&old, &ending(|it| it["usage"] = json!({"prompt_tokens": 3})), "reply.usage");
    differs(&old, &ending(|it| it["model"] = "n".into()), "reply.other.model");
    differs(&old, &Puppet::executor("openai").chunks(&[&text]), "reply.broken");

    let failing = |status: u16| {
        let error = json!({"message": "no", "http_status": status});
        Puppet::executor("openai").step("executor.execute", "", "fail", error)
    };
    differs(&failing(400), &failing(429), "status");
}

#[test]
fn a_name_or_a_capability_in_the_manifest() {
    let old = Puppet::new("scheduler");
    differs(&old, &old.clone().with(|it| it["metadata"]["Name"] = "q".into()), "name");
    let more = old.clone().with(|it| it["capabilities"]["usage_plugin"] = true.into());
    differs(&old, &more, "capabilities.usage_plugin");
}

#[test]
fn a_crash_is_a_difference_and_not_the_end_of_the_tool() {
    let crashing = Puppet::new("scheduler").step("scheduler.pick", "", "crash", "");
    differs(&Puppet::new("scheduler"), &crashing, "fatal");
    differs(&crashing, &crashing, "fatal");
}

#[test]
fn an_accepted_difference_covers_only_itself() {
    let (folder, args) = (Folder::new(), ["--accept", "accepted.yaml"]);
    let (old, new) = (picking("first.json"), picking("second.json"));
    folder.write(
        "accepted.yaml",
        "- {call: scheduler.pick, at: pick, new: second.json, reason: It is cheaper.}\n\
         - {at: nam, reason: Not a whole key.}\n",
    );
    folder.compare(&old, &new, &args).exits(0, &["line 2 did not occur"]);
    folder.compare(&old, &picking("none"), &args).exits(1, &["  at   pick\n"]);
    let renamed = new.clone().with(|it| it["metadata"]["Name"] = "q".into());
    folder.compare(&old, &renamed, &args).exits(1, &["  at   name\n", "differences: 1"]);

    for (entry, cause) in [
        ("- {at: pick}", "line 1: the entry has no `reason`"),
        ("- {reason: All is well.}", "it would accept everything"),
        ("- {path: pick, reason: x}", "`path` is not"),
    ] {
        folder.write("accepted.yaml", entry).compare(&old, &new, &args).exits(2, &[cause]);
    }
}

#[test]
fn json_has_every_difference() {
    let compared =
        Folder::new().compare(&picking("first.json"), &picking("second.json"), &["--json"]);
    let report: Value = serde_json::from_str(&compared.exits(1, &[]).stdout).unwrap();
    let first = json!({
        "with": "no settings", "call": "scheduler.pick chat-completions", "at": "pick.candidate",
        "old": "first.json", "new": "second.json",
    });
    assert_eq!(report["differences"][0], first);
    assert!(report["differences"][1].is_object());
}

#[cfg(target_os = "linux")]
#[test]
fn a_plugin_has_no_network_and_the_tool_says_when_it_wanted_one() {
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    server.set_nonblocking(true).unwrap();
    let address = server.local_addr().unwrap();
    let old = Puppet::executor("openai");
    let new = old.clone().step("executor.execute", "", "connect", address);
    let compared =
        Folder::new().compare(&old, &new, &[]).exits(1, &["NEW failed for want of a network"]);
    assert!(!compared.stderr.contains("OLD failed"));
    assert_eq!(server.accept().unwrap_err().kind(), std::io::ErrorKind::WouldBlock);
}

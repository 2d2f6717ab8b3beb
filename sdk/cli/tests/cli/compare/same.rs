//! What is not a difference. Each test also changes the meaning, to show that the call is seen.

use super::*;

const BEFORE: &str = "request.intercept_before";

fn setting_body(body: &str) -> Puppet {
    Puppet::new("request_interceptor").on(BEFORE, json!({"Body": bytes(body)}))
}

#[test]
fn the_spelling_of_base64_and_json_and_the_order_of_keys() {
    let old = setting_body(r#"{"a":"<é???>","n":1,"call":"{\"x\":1,\"y\":2}"}"#);
    let respelled = r#"{ "call": "{\"y\": 2, \"x\": 1}", "n": 1.0, "a": "\u003c\u00e9???\u003e" }"#;
    let escaped = bytes(respelled).replace('e', r"\u0065");
    same(
        &old,
        &Puppet::new("request_interceptor").on(BEFORE, format!(r#"{{"body":"{escaped}"}}"#)),
    );
    differs(&old, &setting_body(&respelled.replace("1.0", "1.5")), "body.n");
}

#[test]
fn empty_null_or_absent() {
    let old = setting_body(r#"{"a":1,"b":null,"c":"","d":[],"e":{"f":null}}"#);
    same(&old, &setting_body(r#"{"a":1}"#));
    differs(&old, &setting_body(r#"{"a":1,"b":false}"#), "body.b");

    let lists =
        |model| Puppet::new("model_registrar").on("model.register", json!({"Models": [model]}));
    let zeros =
        lists(json!({"ID": "m", "ContextLength": 0, "UserDefined": false, "Thinking": null}));
    same(&zeros, &lists(json!({"id": "m"})));
    differs(
        &zeros,
        &lists(json!({"ID": "m", "ContextLength": 8})),
        "result.models.0.contextlength",
    );
}

#[test]
fn a_body_echoed_against_no_change() {
    for (capability, method, place) in [
        ("request_interceptor", BEFORE, "body"),
        ("request_normalizer", "request.normalize", "body"),
        ("response_after_translator", "response.normalize_after", "body"),
        ("response_interceptor", "response.intercept_after", "body"),
        ("response_stream_interceptor", "response.intercept_stream_chunk", "reply.parts"),
    ] {
        let echo = Puppet::new(capability).on(method, json!({"Body": "$BODY"}));
        same(&echo, &Puppet::new(capability));
        differs(&echo, &Puppet::new(capability).on(method, json!({"Body": bytes("x")})), place);
    }
}

#[test]
fn chunks_against_emits_and_where_text_is_cut() {
    let text = |text: &str| chat_chunk(json!({"content": text}), None);
    let stop = chat_chunk(json!({}), Some("stop"));
    let emitting = |chunks: [&Value; 3]| {
        let method = "executor.execute_stream";
        let emit = |puppet: Puppet, chunk: &Value| {
            let emitted = json!({"stream_id": "$STREAM", "payload": bytes(chunk)});
            puppet.step(method, "", "host.stream.emit", emitted)
        };
        chunks.into_iter().fold(Puppet::executor("openai"), emit)
    };
    let old = Puppet::executor("openai").chunks(&[&text("Hello"), &stop]);
    same(&old, &emitting([&text("He"), &text("llo"), &stop]));
    differs(&old, &emitting([&text("He"), &text("lp"), &stop]), "reply.parts.0.text");
}

#[test]
fn the_spelling_of_sse() {
    let old = Puppet::executor("claude").chunks(&[
        "event: content_block_start\ndata: {\"type\":\"content_block_start\",\"index\":0,\"content_block\":{\"type\":\"text\",\"text\":\"Hi\"}}\n\n",
        "event: message_stop\ndata: {\"type\":\"message_stop\"}\n\n",
    ]);
    let respelled = |text: &str| {
        Puppet::executor("claude").chunks(&[
            ": ping\r\n\r\nevent:content_block_start\r\n",
            "data:{\"type\":\"content_block_start\",\"index\":0,\r\ndata: \"content_block\":{\"ty",
            &format!("pe\":\"text\",\"text\":\"{text}\"}}}}\r\n\r\nevent: message_stop\r\n"),
            "data: {\"type\":\"message_stop\"}",
        ])
    };
    same(&old, &respelled("Hi"));
    differs(&old, &respelled("Ho"), "reply.parts.0.text");

    let old = setting_body("data: {\"a\":1}\n\n");
    same(&old, &setting_body("data:{ \"a\": 1 }\r\n"));
    differs(&old, &setting_body("data: {\"a\":2}\n\n"), "body.0.data.a");
}

#[test]
fn ids_and_times() {
    let login = |state: &str, client: &str, expires: &str| {
        let url = format!("https://login.example/?state={state}&client_id={client}");
        let started = json!({"State": state, "URL": url, "ExpiresAt": expires});
        Puppet::new("auth_provider").on("auth.login.start", started)
    };
    let client = "9d1c250a-e61b-44d9-88ed-5944d1962f5e";
    let old = login("$RANDOM", client, "2030-01-01T00:00:00Z");
    same(&old, &login("s-$RANDOM$RANDOM", client, "2031-02-03T04:05:06.789+08:00"));
    // It looks like an id, but it is the same in every run.
    let other = login("$RANDOM", &client.replace('9', "7"), "2030-01-01T00:00:00Z");
    differs(&old, &other, "result.url.query.client_id");

    let calling = |id: &str, created: u32, tool: &str| {
        let call =
            json!({"id": id, "type": "function", "function": {"name": tool, "arguments": "{}"}});
        let choice = json!({"message": {"tool_calls": [call]}, "finish_reason": "tool_calls"});
        let reply = json!({"id": id, "created": created, "choices": [choice]});
        Puppet::executor("openai").on("executor.execute", json!({"Payload": bytes(reply)}))
    };
    same(&calling("a", 1, "ls"), &calling("b", 2, "ls"));
    differs(&calling("a", 1, "ls"), &calling("a", 1, "rm"), "reply.parts.0.tool");
}

#[test]
fn the_description_of_a_route_that_is_no_page() {
    let declares = |menu, description| {
        let route = json!({"Path": "/p", "Menu": menu, "Description": description});
        Puppet::new("management_api").on("management.register", json!({"routes": [route]}))
    };
    same(&declares("", "Lists keys."), &declares("", ""));
    differs(&declares("Keys", "Lists keys."), &declares("Keys", ""), "result.PAGE /p.description");
}

#[test]
fn format_aliases() {
    same(&Puppet::executor("claude"), &Puppet::executor("anthropic"));
    let place = "capabilities.executor_input_formats.gemini";
    differs(&Puppet::executor("claude"), &Puppet::executor("gemini"), place);
}

#[test]
fn what_the_sdk_adds_to_a_manifest() {
    let old = Puppet::executor("responses").with(|manifest| {
        manifest["capabilities"]["model_registrar"] = true.into();
        manifest["metadata"]["ConfigFields"] =
            json!([{"Name": "fast", "Type": "boolean", "Description": "Don't wait"}]);
    });
    let new = old.clone().with(|manifest| {
        manifest["schema_version"] = 11.into();
        manifest["metadata"]["Author"] = cliproxy_abi::name::NO_AUTHOR.into();
        manifest["metadata"]["ConfigFields"] = json!([{
            "Name": "fast", "Type": "enum", "EnumValues": ["true", "false"],
            "Description": "Don’t wait. Default: true.",
        }]);
        let flags = &mut manifest["capabilities"];
        flags["executor_model_scope"] = "both".into();
        flags["executor_output_formats"] = json!(["codex", "responses"]);
        for flag in ["model_provider", "request_lifecycle_plugin", "scheduler_pick_cancel"] {
            flags[flag] = true.into();
        }
    });
    same(&old, &new);
    differs(&new, &old, "capabilities.executor_output_formats.codex");
}

#[test]
fn the_spelling_of_a_request_to_the_host() {
    let asking =
        |callback, request| Puppet::new("scheduler").step("scheduler.pick", "", callback, request);
    let request = json!({"url": "https://a.example/?x=a+b&y=2", "headers": {"X-Key": ["k"]}});
    let old = asking("host.http.do", request);
    let respelled = |key| {
        let url = "https://a.example/?y=2&x=a%20b";
        let request = json!({"Method": "GET", "URL": url, "Headers": {"x-key": [key]}});
        asking("host.http.do_stream", json!({"request": request})).step(
            "scheduler.pick",
            "",
            "host.log",
            json!({"message": "asked"}),
        )
    };
    same(&old, &respelled("k"));
    differs(&old, &respelled("other"), "host.0.headers.x-key");
}

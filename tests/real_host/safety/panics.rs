//! A panic fails its request, and nothing else.

use cliproxy_tests::*;
use serde_json::json;

use super::{CONTENT, PROMPT, both_ways, everything};

#[test]
fn a_panic_fails_only_its_own_request() {
    let (host, _upstream) = everything("");
    let hooks = ["execute", "mid_stream", "pick", "manage"];
    let each = rounds(40, 1000) / hooks.len();
    for hook in hooks {
        host.reload(|setup| setup.settings("everything", &format!("panic_in: [{hook}]")));
        let calls = match hook {
            "pick" => both_ways(&host, MOCK_MODEL).to_vec(),
            "manage" => vec![host.manage("POST", "/spy/cb").json(&json!({}))],
            _ => both_ways(&host, "spy-model").to_vec(),
        };
        for call in calls.iter().cycle().take(each) {
            let reply = call.clone().send();
            assert!(reply.status == 500 || hook == "mid_stream", "{hook}: {reply:?}");
            assert!(reply.body.contains("a plugin failed"), "{hook}: {reply:?}");
            assert!(!reply.body.contains("told to panic"), "{hook}: {reply:?}");
        }
        assert_eq!(host.log().matches(&format!("panicked: told to panic in {hook}")).count(), each);
    }

    host.reload(|setup| setup.settings("everything", ""));
    for call in both_ways(&host, "spy-model") {
        assert_eq!(call.send().ok().chat_text(), PROMPT);
    }
}

#[test]
fn a_panic_in_a_hook_that_guards_nothing_lets_the_request_finish() {
    let hooks = ["route", "normalize_request", "before_translation", "after_translation"];
    let (host, _upstream) = everything(&format!("panic_in: {hooks:?}"));
    for call in both_ways(&host, MOCK_MODEL) {
        assert_eq!(call.send().ok().chat_text(), CONTENT);
    }
    for hook in hooks {
        host.wait_for_log(&format!("panicked: told to panic in {hook}"));
    }
}

//! An executor that declares one input and one output, so that the host translates.

use cliproxy_tests::*;
use serde_json::json;

use crate::executors::Checks;

#[test]
fn chat_in_and_responses_out_serves_every_client() {
    let host = Host::builder().plugin(fixture("chat-to-responses"), "").start();
    host.wait_for_model("echo");
    let mut checks = Checks::default();
    for (client, stream) in Client::each_way() {
        let question = client.ask(&host, "echo", "Where to?").system("Be brief.");
        let expected = json!({
            "text": "[Be brief.] Where to?",
            "calls": [["call_steer", "steer", {"for": "you"}]],
            "usage": [11, 7],
        });
        checks.has((client, stream), &question.tools(&["steer"]).stream(stream).send(), expected);
    }
}

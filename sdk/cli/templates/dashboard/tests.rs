use cliproxy_sdk::testing::*;

use super::Dashboard;

#[test]
fn counts_survive_a_restart() -> Result<(), Failure> {
    let host = Harness::new::<Dashboard>("max_models: 1");
    for model in ["a", "a", "b"] {
        let request = TestRequest::chat("hi").model(model);
        let usage = json!({"prompt_tokens": 3, "completion_tokens": 5});
        host.intercept_response(
            &request,
            json!({"choices": [{"message": {"content": "Hi"}}], "usage": usage}),
        );
        host.complete(&request, "succeeded")?;
    }

    let host = host.restart()?;
    let route = format!("/plugins/{}/counts", host.id());
    let counts = host.manage(&TestRequest::get(&route)).json();
    assert_eq!(
        counts[0],
        json!({"model": "a", "requests": 2, "tokens": 16})
    );
    assert_eq!(
        counts[1],
        json!({"model": "other", "requests": 1, "tokens": 8})
    );
    Ok(())
}

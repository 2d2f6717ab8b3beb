use cliproxy_sdk::testing::*;

use super::Dashboard;

#[test]
fn counts_survive_a_restart() -> Result<(), Failure> {
    let host = Harness::new::<Dashboard>("max_models: 1");
    for model in ["a", "a", "b"] {
        host.complete(&TestRequest::chat("hi").model(model), "succeeded")?;
    }

    let host = host.restart()?;
    let route = format!("/plugins/{}/counts", host.id());
    let counts = host.manage(&TestRequest::get(&route)).json();
    assert_eq!(counts["by_model"], json!({"a": 2, "other": 1}));
    Ok(())
}

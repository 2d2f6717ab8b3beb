use cliproxy_sdk::testing::*;

use super::*;

#[test]
fn a_credential_adds_its_own_models() {
    let host = Harness::new::<Catalog>("");
    let file = TestCredential::new("a.json", json!({"type": "example-model", "models": ["large"]}));
    assert_eq!(host.models().unwrap(), ["example-model"]);
    assert_eq!(host.models_for(&file).unwrap(), ["large"]);
}

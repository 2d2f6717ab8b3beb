//! The parts of credentials, models and the command line that no example uses.

use std::time::{Duration, SystemTime};

use cliproxy_sdk::{
    Account, AuthProvider, CredentialRequest, Login, LoginStart, ModelList, ModelProvider,
    auth_provider, model_provider, prelude::*, testing::*,
};
use cliproxy_sdk::{Command, CommandLine, Flag, Output, ThinkingSupport, command_line};

#[auth_provider(provider = "acme")]
#[model_provider]
#[command_line]
#[plugin(export = false)]
struct Acme;

impl AuthProvider for Acme {
    fn start_login(&self, _: &Context, _: &LoginStart) -> Result<Login> {
        Ok(Login::new("https://acme.test/", "state")
            .expires_at(SystemTime::UNIX_EPOCH + Duration::from_secs(60)))
    }
}

impl ModelProvider for Acme {
    fn credential_models(&self, _: &Context, _: &CredentialRequest) -> Result<ModelList> {
        let model = Model::from("deep").with_thinking(ThinkingSupport::budget(0..=512));
        Ok(ModelList::from_iter([model]).update(Account::new().label("Team")))
    }
}

impl CommandLine for Acme {
    fn flags(&self) -> Vec<Flag> {
        vec![
            Flag::integer("n", "", 3),
            Flag::number("x", "", 0.5),
            Flag::duration("wait", "", Duration::from_secs(90)),
        ]
    }

    fn run(&self, _: &Context, command: &Command) -> Result<Output> {
        let values =
            (command.value::<u8>("n")?, command.value::<f64>("x")?, command.duration("wait")?);
        Ok(Output::new()
            .line(format!("{values:?}"))
            .error_line("careful")
            .save(Account::new().name("../up")))
    }
}

#[test]
fn an_update_keeps_the_users_fields_and_its_label_survives_the_next_parse() {
    let host = Harness::new::<Acme>("");
    let storage = json!({"type": "acme", "email": "a@acme.test", "mine": 1});
    let reply = host
        .call(
            "model.for_auth",
            json!({"AuthID": "a.json", "AuthProvider": "acme", "StorageJSON": storage.to_string()}),
        )
        .unwrap();
    assert_eq!(reply["Models"][0]["Thinking"]["ZeroAllowed"], true);
    let written = reply["AuthUpdate"]["Metadata"].clone();
    assert_eq!(written["mine"], 1);
    let parsed = host
        .call("auth.parse", json!({"Provider": "acme", "RawJSON": written.to_string()}))
        .unwrap();
    assert_eq!(parsed["Auth"]["Label"], "Team");
    assert_eq!(host.start_login().unwrap()["ExpiresAt"], "1970-01-01T00:01:00Z");
}

#[test]
fn flags_have_types_and_defaults_and_a_name_cannot_choose_the_folder() {
    let host = Harness::new::<Acme>("");
    let exit = host.command(["-n", "7"]).unwrap();
    assert_eq!((&*exit.stdout, &*exit.stderr), ("(7, 0.5, 90s)\n", "careful\n"));
    assert!(
        format!("{:?}", exit.credentials).contains("acme-.._2fup.json"),
        "{:?}",
        exit.credentials
    );
    let exit = host.command(["-n", "700"]).unwrap();
    assert!(exit.code == 1 && exit.stderr.contains("-n is not a u8"), "{}", exit.stderr);
}

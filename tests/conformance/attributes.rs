//! What the attributes generate: the manifest, the fields, and stacking.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use cliproxy_sdk::{
    ModelRouter, Route, RouteRequest, model_router, prelude::*, scheduler as picker, testing::*,
};

macro_rules! stacked {
    ($name:ident: $(#[$attribute:meta])*) => {
        $(#[$attribute])*
        struct $name;

        impl Executor for $name {}

        impl Scheduler for $name {
            fn pick(&self, _: &Context, _: &PickRequest) -> Result<Pick> {
                Ok(Pick::FillFirst)
            }
        }
    };
}

stacked!(Plain:
    #[scheduler]
    #[executor(input = "chat-completions", output = ["responses", custom("acme")])]
    #[plugin(export = false)]
);

stacked!(Shuffled:
    #[plugin(export = false)]
    #[cliproxy_sdk::executor(output = ["responses", custom("acme")], input = ["chat-completions"],)]
    #[derive(Debug)]
    #[cfg_attr(test, picker)]
);

stacked!(Named:
    #[scheduler]
    #[executor(input = "gemini", output = "gemini", scope = "static", provider = "Acme")]
    #[plugin(export = false, name = "Acme relay", version = concat!("2.", "1"), author = "Acme")]
    #[cfg_attr(not(test), usage_observer)]
);

#[test]
fn the_manifest_says_exactly_what_the_attributes_say_in_any_order() {
    let expected = json!({
        "scheduler": true, "executor": true, "executor_model_scope": "both",
        "executor_input_formats": ["chat-completions"], "executor_output_formats": ["codex", "responses", "acme"],
    });
    for host in [Harness::new::<Plain>(""), Harness::new::<Shuffled>("")] {
        assert_eq!(host.manifest()["capabilities"], expected);
        assert_eq!(host.pick(&TestRequest::chat("hi").candidates(["a"])), Ok(Picked::FillFirst));
    }
}

#[test]
fn metadata_comes_from_cargo_unless_it_is_overridden() {
    let about = |host: &Harness| {
        ["Name", "Version", "Author", "GitHubRepository"]
            .map(|key| host.manifest()["metadata"][key].clone())
    };
    assert_eq!(
        about(&Harness::new::<Plain>("")),
        ["cliproxy-tests", env!("CARGO_PKG_VERSION"), "unknown", cliproxy_abi::name::NO_REPOSITORY]
    );
    let named = Harness::new::<Named>("");
    assert_eq!(about(&named), ["Acme relay", "2.1", "Acme", cliproxy_abi::name::NO_REPOSITORY]);
    assert_eq!(named.identifier("executor").unwrap(), "acme");
    assert_eq!(named.manifest()["capabilities"]["executor_model_scope"], "static");
}

#[derive(serde::Deserialize, Config)]
struct Settings {
    first: String,
}

#[model_router]
#[executor(input = "chat-completions", output = "chat-completions", models = Self::models, provider = "acme")]
#[plugin(export = false)]
struct Counting {
    #[config]
    settings: Live<Settings>,
    #[init(AtomicU32::new(settings.get().first.parse::<u32>()? + cx.schema()))]
    next: AtomicU32,
    #[cfg(not(test))]
    absent: std::time::Instant,
}

impl Counting {
    fn models(&self) -> [String; 1] {
        [format!("from-{}", self.settings.get().first)]
    }
}

impl ModelRouter for Counting {
    fn route(&self, _: &Context, request: &RouteRequest) -> Result<Route> {
        Ok(if request.headers().get("x-elsewhere").is_some() {
            Route::executor("other")
        } else {
            Route::pass()
        })
    }
}

impl Executor for Counting {
    fn reply(&self, _: &Context, _: &ExecuteRequest, out: &mut Writer) -> Result<()> {
        out.text(self.next.fetch_add(1, Relaxed).to_string())
    }
}

#[test]
fn fields_are_built_once_and_a_reload_swaps_only_the_settings() {
    let host = Harness::plugin::<Counting>().schema(3).config("first: 100").start().unwrap();
    assert_eq!(host.execute(&TestRequest::chat("hi")).content(), "103");
    host.configure("first: 200").unwrap();
    assert_eq!(host.execute(&TestRequest::chat("hi")).content(), "104");
    assert_eq!(host.models().unwrap(), ["from-200"]);

    let refused = Harness::plugin::<Counting>().config("first: many").start().unwrap_err();
    assert!(refused.message.contains("invalid digit"), "{refused}");
}

#[test]
fn models_are_routed_here_unless_the_authors_router_or_a_credential_takes_them() {
    let (host, request) =
        (Harness::new::<Counting>("first: 1"), TestRequest::chat("hi").model("from-1"));
    assert_eq!(host.route(&request), Routed::Own);
    assert_eq!(host.route(&request.clone().model("from-1(high)")), Routed::Own);
    assert_eq!(host.route(&request.clone().model("from-2")), Routed::Pass);
    assert_eq!(host.route(&request.clone().providers(["acme"])), Routed::Pass);
    assert_eq!(host.route(&request.header("x-elsewhere", "1")), Routed::Executor("other".into()));
}

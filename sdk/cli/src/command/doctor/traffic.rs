//! Whether the proxy would call a plugin that has registered.

use std::{cmp::Reverse, collections::HashSet, fs, path::Path};

use cliproxy_abi::feature;
use serde_json::Value;

use super::Case;
use crate::{manifest::text, proxy::Config};

pub fn check(cases: &mut [Case], config: &Config, host_schema: Option<u32>) {
    check_schedulers(cases, host_schema);
    let hooks =
        ["request_interceptor", "request_body_patcher_before", "request_body_patcher_after"];
    for guard in cases.iter_mut().filter(|case| hooks.iter().any(|hook| case.declares(hook))) {
        guard.notes.push(
            "requests to /v1/alpha/search reach no interceptor, so it cannot check or change them; \
             block that path in front of the proxy if it must see everything"
                .into(),
        );
    }
    if cases.iter().any(|case| case.declares("executor")) {
        let credentials = credential_types(&config.auth_dir);
        let routers = cases.iter().filter(|case| case.declares("model_router"));
        let routers: Vec<_> = routers.map(|case| case.id).collect();
        for case in cases.iter_mut().filter(|case| case.declares("executor")) {
            check_executor(case, &routers, &credentials, &config.auth_dir, host_schema);
        }
    }
}

fn check_schedulers(cases: &mut [Case], host_schema: Option<u32>) {
    let priority = |case: &Case| case.block.map_or(0, |block| block.priority);
    let mut schedulers: Vec<_> = cases.iter_mut().filter(|it| it.declares("scheduler")).collect();
    schedulers.sort_by_key(|case| (Reverse(priority(case)), case.id));
    let Some((first, rest)) = schedulers.split_first_mut() else { return };
    for case in rest {
        let why = match (priority(first), priority(case)) {
            (top, own) if top == own => "has the same priority, and its id sorts first".to_owned(),
            (top, own) => format!("has priority {top} against {own}"),
        };
        let outranked = format!("the scheduler `{}` outranks it: it {why}", first.id);
        if host_schema.is_some_and(|schema| schema >= feature::SCHEDULER_CHAIN.schema) {
            case.notes.push(outranked);
        } else {
            let release = feature::SCHEDULER_CHAIN.release;
            case.problems
                .push(format!("{outranked}; before {release} only one scheduler is asked"));
        }
    }
}

fn check_executor(
    case: &mut Case,
    routers: &[&str],
    credentials: &HashSet<String>,
    auths: &Path,
    host_schema: Option<u32>,
) {
    let (Some(report), Some(manifest)) = (&case.report, case.manifest()) else { return };
    if manifest.formats("input").is_empty() || manifest.formats("output").is_empty() {
        return case.problems.push("its executor declares no input or no output format".into());
    }
    let provider = case.block.map_or_else(String::new, |block| block.redact(&report.provider));
    let both_is_oauth = manifest.scope() == "both" && manifest.declares("auth_provider");
    let is_v8 = host_schema.is_none_or(|schema| schema >= feature::STATIC_SCOPE_ONLY.schema);
    let needs_credential = match manifest.scope() {
        "oauth" => Some("its scope is `oauth`"),
        _ if both_is_oauth && is_v8 => {
            Some("v8 treats the scope `both` of an auth provider as `oauth`")
        }
        _ => None,
    };
    let routable = needs_credential.is_none();
    let has_models = manifest.declares("model_provider") || !report.models.is_empty();
    if routable && report.routes_to_itself || has_models && credentials.contains(&report.provider) {
        return;
    }

    let no_credential = match has_models {
        true => format!("{} has no enabled credential of type `{provider}`", auths.display()),
        false => "it has no models that a credential could serve".to_owned(),
    };
    // A router's choice depends on the request. The SDK's serves listed models and nothing else.
    let unsure = |router: &&&str| **router != case.id || !manifest.declares("model_registrar");
    match routers.iter().find(unsure).filter(|_| routable) {
        Some(router) => case.notes.push(format!(
            "its executor gets only what a router such as `{router}` sends it: {no_credential}"
        )),
        None => {
            let why = needs_credential.unwrap_or("no router sends it a model");
            case.problems
                .push(format!("nothing routes to its executor: {why}, and {no_credential}"));
        }
    }
}

fn credential_types(auth_dir: &Path) -> HashSet<String> {
    let files = fs::read_dir(auth_dir).into_iter().flatten().flatten().map(|entry| entry.path());
    files
        .filter(|path| path.extension().is_some_and(|it| it.eq_ignore_ascii_case("json")))
        .filter_map(|path| serde_json::from_slice::<Value>(&fs::read(path).ok()?).ok())
        .filter(|credential| credential["disabled"] != true)
        .map(|credential| text(&credential["type"]).to_lowercase())
        .collect()
}

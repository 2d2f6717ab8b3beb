//! `cargo cliproxy`, from an empty folder outside the checkout to a request that the proxy serves.

mod compare;
#[cfg(unix)]
mod dev;

use std::{
    env::{self, consts::DLL_SUFFIX, consts::EXE_SUFFIX},
    fs,
    path::{Path, PathBuf},
    process::{Command, Output},
    sync::LazyLock,
};

use cliproxy_tests::*;
use serde_json::{Value, json};
use tempfile::TempDir;

/// A copy of the tool, since other cargo runs replace the built file.
static TOOLS: LazyLock<PathBuf> = LazyLock::new(|| {
    let mut build = Command::new(env!("CARGO"));
    build.args(["build", "-p", "cargo-cliproxy", "--message-format=json"]).current_dir(root());
    let messages = succeed(&mut build);
    let built = messages.lines().find_map(|line| {
        Some(serde_json::from_str::<Value>(line).ok()?["executable"].as_str()?.to_owned())
    });
    let tools = Path::new(env!("CARGO_TARGET_TMPDIR")).join("tools");
    fs::create_dir_all(&tools).unwrap();
    fs::copy(built.unwrap(), tools.join(format!("cargo-cliproxy{EXE_SUFFIX}"))).unwrap();
    tools
});

#[track_caller]
fn succeed(command: &mut Command) -> String {
    let Output { status, stdout, stderr } = command.output().unwrap();
    let stdout = String::from_utf8(stdout).unwrap();
    assert!(status.success(), "{stdout}\n{}", String::from_utf8_lossy(&stderr));
    stdout
}

fn python_path() -> PathBuf {
    env::var_os("CLIPROXY_PYTHON").unwrap_or("python3".into()).into()
}

fn templates() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("templates")
}

/// As an absolute path, for commands that run outside the checkout.
fn host_program() -> PathBuf {
    find_program().unwrap().expect("CLIPROXY_HOST is set")
}

struct Project {
    id: String,
    parent: TempDir,
}

impl Project {
    fn new(id: &str, template: &str) -> Self {
        let project = Self { id: id.into(), parent: TempDir::new().unwrap() };
        let repository = format!("https://github.com/example/{id}");
        let mut new = project.cargo(&["cliproxy", "new", id, "--template", template]);
        new.args(["--author", "Example", "--repository", &repository]);
        succeed(new.current_dir(project.parent.path()));
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        self.parent.path().join(&self.id).join(name)
    }

    fn cargo(&self, args: &[&str]) -> Command {
        // tests/requirements.txt puts cargo-zigbuild beside the Python.
        let python = python_path();
        let ours = [TOOLS.as_path()].into_iter().chain(python.parent().filter(|it| it.is_dir()));
        let inherited = env::var_os("PATH").unwrap();
        let path = env::join_paths(ours.map(Path::to_owned).chain(env::split_paths(&inherited)));
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(args).current_dir(self.path("")).env("PATH", path.unwrap());
        // All projects share their dependencies' builds.
        cargo.env("CARGO_TARGET_DIR", templates()).env_remove("CARGO_BUILD_BUILD_DIR");
        cargo.env("CARGO_PROFILE_DEV_DEBUG", "false");
        cargo
    }

    /// Whether doctor passes, and its report.
    fn doctor(&self, host: &Host) -> (bool, String) {
        let version = cliproxy_abi::schema::first_host(host_schema()).unwrap();
        let mut doctor = self.cargo(&["cliproxy", "doctor", "--host-version", version]);
        let output = doctor.arg(host.folder().join("config.yaml")).output().unwrap();
        (output.status.success(), String::from_utf8(output.stdout).unwrap())
    }

    /// The settings that the project's README shows.
    fn documented_settings(&self) -> String {
        let readme = fs::read_to_string(self.path("README.md")).unwrap();
        Vec::from_iter(readme.lines().filter_map(|line| line.strip_prefix("      "))).join("\n")
    }
}

/// Creates, tests and packages a template, and unpacks the archive as the store would.
fn released(template: &str) -> (Project, Library) {
    let id = format!("my-{template}");
    let project = Project::new(&id, template);
    succeed(&mut project.cargo(&["fmt", "--check"]));
    for schema in ["3", "11"] {
        let mut test = project.cargo(&["test"]);
        let tested =
            succeed(test.env("CARGO_TERM_COLOR", "never").env("CLIPROXY_TEST_SCHEMA", schema));
        assert!(tested.contains("test result: ok. 1 passed"), "{tested}");
    }
    let mut test = project.cargo(&["test", "--test", "proxy", "--", "--ignored"]);
    let tested = test.env("CLIPROXY_HOST", host_program()).output().unwrap();
    let passed = String::from_utf8_lossy(&tested.stdout).contains("test result: ok. 1 passed");
    // Schema 1 tells no plugin that a request has ended.
    assert_eq!(passed, template != "dashboard" || host_schema() >= 2, "{tested:?}");

    let package = ["cliproxy", "package", "--locked", "--tag", "v0.1.0", "--out", "dist"];
    let written = succeed(&mut project.cargo(&package));
    let archive = project.path(written.lines().next().unwrap());
    let unpacked = project.path("unpacked");
    succeed(Command::new(python_path()).args(["-m", "zipfile", "-e"]).args([&archive, &unpacked]));
    assert_eq!(fs::read_dir(&unpacked).unwrap().count(), 1);
    let library = Library::new(&id, unpacked.join(format!("{id}{DLL_SUFFIX}")));
    (project, library.versioned("0.1.0"))
}

#[test]
fn the_scheduler_template_picks_a_credential() {
    let (project, library) = released("scheduler");
    let upstream = Upstream::saying("hi");
    let settings = project.documented_settings();
    let host = Host::builder().upstream(&upstream).plugin(library, &settings).start();
    let keys = || {
        [(); 2].map(|()| {
            host.chat(MOCK_MODEL, "hi").send().ok();
            upstream.last().bearer().to_owned()
        })
    };
    let [first, second] = keys();
    assert_ne!(first, second);

    host.reload(|setup| setup.settings("my-scheduler", "prefer: mock"));
    let [first, second] = keys();
    assert_eq!(first, second);
    assert_eq!(host.plugin("my-scheduler")["metadata"]["author"], "Example");

    let source = fs::read_to_string(project.path("src/lib.rs")).unwrap();
    let stacked = source.replace("#[scheduler]", "#[scheduler]\n#[request_interceptor]");
    fs::write(project.path("src/lib.rs"), stacked).unwrap();
    let errors = project.cargo(&["check"]).output().unwrap().stderr;
    assert!(String::from_utf8_lossy(&errors).contains("needs the `protocols` feature"));
}

#[test]
fn the_executor_template_answers() {
    let (project, library) = released("executor");
    let host = Host::builder().plugin(library, &project.documented_settings()).start();
    host.wait_for_model("my-executor");
    assert_eq!(host.chat("my-executor", "hi").send().chat_text(), "You said: hi");
    assert_eq!(host.chat_stream("my-executor", "hi").send().chat_text(), "You said: hi");
    assert!(project.doctor(&host).0);
}

#[test]
fn the_interceptor_template_keeps_a_prompt_from_upstream() {
    let (project, library) = released("interceptor");
    let upstream = Upstream::saying("hi");
    let settings = project.documented_settings();
    let host = Host::builder().upstream(&upstream).plugin(library, &settings).start();
    assert_eq!(host.chat(MOCK_MODEL, "hi").send().chat_text(), "hi");

    host.reload(|setup| setup.settings("my-interceptor", "blocked_models: [mock]"));
    let reply = host.chat(MOCK_MODEL, "private").send();
    assert_eq!(reply.status == 403, host_schema() >= 2);
    assert!(upstream.requests().iter().all(|it| !it.json().to_string().contains("private")));

    host.reload(|setup| setup.settings("my-interceptor", "blocked_model: [mock]"));
    let (healthy, report) = project.doctor(&host);
    assert!(!healthy && report.contains("`blocked_models`"), "{report}");
}

#[test]
fn the_provider_template_relays_once_it_has_a_credential() {
    let (project, library) = released("provider");
    let upstream = Upstream::saying("one two");
    let settings = project.documented_settings().replace("http://127.0.0.1:8000", &upstream.url());
    let host = Host::builder().plugin(library, &settings).start();
    let (healthy, report) = project.doctor(&host);
    assert!(!healthy && report.contains("credential of type `my-provider`"), "{report}");
    assert_ne!(host.chat("my-model", "hi").send().status, 200);

    let proxy = Proxy::new("socks5", "own");
    let credential =
        json!({"type": "my-provider", "api_key": "sk-fake-9", "proxy_url": proxy.url()});
    host.reload(|setup| setup.credential("a.json", credential));
    host.wait_for_model("my-model");
    assert!(project.doctor(&host).0);
    assert_eq!(host.chat("my-model", "hi").send().chat_text(), "one two");
    assert_eq!(host.chat_stream("my-model", "hi").send().chat_text(), "one two");
    assert_eq!((upstream.last().bearer(), upstream.last().route()), ("sk-fake-9", "own"));
    host.chat("my-model(high)", "hi").send().ok();
    assert_eq!(upstream.last().json()["reasoning_effort"], "high");
}

#[test]
fn the_login_template_serves_an_account_that_has_logged_in() {
    let (project, library) = released("login");
    let upstream = Upstream::new(|request| match &*request.path {
        "/device" => Answer::json(
            200,
            json!({"device_code": "d", "user_code": "ABCD", "verification_uri": "https://login.test", "interval": 1}),
        ),
        "/token" => Answer::json(200, json!({"access_token": "granted", "sub": "me"})),
        _ => Answer::chat(request, &["hello"]),
    });
    let settings = project.documented_settings().replace("http://127.0.0.1:8000", &upstream.url());
    let host = Host::builder().plugin(library, &settings).start();
    let started = host.manage("GET", "/my-login-auth-url").send().ok().json();
    let status = format!("/get-auth-status?state={}", started["state"].as_str().unwrap());
    wait_until("the login", || host.manage("GET", &status).send().json()["status"] == "ok");
    host.wait_for_model("my-model");
    assert_eq!(host.chat("my-model", "hi").send().chat_text(), "hello");
    assert_eq!(upstream.last().bearer(), "granted");
}

#[test]
fn the_dashboard_template_counts_and_doctor_leaves_its_state_alone() {
    let (project, library) = released("dashboard");
    let upstream = Upstream::saying("hi");
    let settings = project.documented_settings();
    let host = Host::builder().upstream(&upstream).plugin(library, &settings).start();
    let (healthy, report) = project.doctor(&host);
    assert_eq!(healthy, host.plugin("my-dashboard")["registered"] == true);
    if host_schema() < 2 {
        return assert!(report.contains("v7.2.103"), "{report}");
    }

    host.chat(MOCK_MODEL, "hi").send().ok();
    let counts = || host.manage("GET", "/plugins/my-dashboard/counts").send().json();
    assert_eq!(counts(), json!([{"model": MOCK_MODEL, "requests": 1, "tokens": 8}]));
    python(
        "usage_page.py",
        &[&host.url(), MANAGEMENT_KEY, "my-dashboard", MOCK_MODEL, "Requests", "请求数"],
    );

    let state = host.folder().join("plugins/data/my-dashboard/counts.state");
    let saved = wait_for("the saved state", || fs::read(&state).ok());
    assert!(project.doctor(&host).0);
    assert_eq!(fs::read(&state).unwrap(), saved);
}

#[test]
fn a_running_proxy_picks_up_each_install_of_one_version() {
    let project = Project::new("live", "executor");
    let host = Host::builder().settings("live", "").start();
    let source = fs::read_to_string(project.path("src/lib.rs")).unwrap();
    for mark in ["first ", "second ", "first "] {
        let changed = source.replace("&self.settings.get().prefix", &format!("{mark:?}"));
        fs::write(project.path("src/lib.rs"), changed).unwrap();
        let mut install = project.cargo(&["cliproxy", "install", "--debug"]);
        succeed(install.arg(host.folder().join("config.yaml")));
        wait_until(mark, || {
            let reply = host.chat("live", "hi").send();
            reply.status == 200 && reply.chat_text() == format!("{mark}hi")
        });
    }
}

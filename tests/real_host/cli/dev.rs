//! `cargo cliproxy dev` and `host`. Each test ends the command in another way.

use std::{
    fs::File,
    io::{BufRead, BufReader, Write},
    net::{TcpListener, TcpStream},
    process::Child,
    thread,
    time::Duration,
};

use rustix::process::{Pid, Signal, kill_process};
use sha2::{Digest, Sha256};

use super::*;

struct Dev {
    child: Child,
    output: PathBuf,
    /// Stands for the internet, where the proxy checks a version.
    _dead_end: Upstream,
}

impl Dev {
    fn start(project: &Project, prepare: impl FnOnce(&mut Command) -> &mut Command) -> Self {
        let mut command = project.cargo(&["cliproxy", "dev", "--port", "0"]);
        let _ = fs::remove_dir_all(templates().join("cliproxy-dev").join(&project.id));
        let (output, dead_end) = (project.path("output"), Upstream::new(|_| Answer::status(502)));
        let file = File::create(&output).unwrap();
        command.stdout(file.try_clone().unwrap()).stderr(file).env("CLIPROXY_HOST", host_program());
        for name in ["HTTP_PROXY", "HTTPS_PROXY"] {
            command.env(name, dead_end.url()).env_remove(name.to_lowercase());
        }
        command.env("NO_PROXY", "127.0.0.1").env_remove("no_proxy");
        // The dead end would keep cargo from its registry too.
        succeed(&mut project.cargo(&["fetch"]));
        let child = prepare(command.arg("--offline")).spawn().unwrap();
        let mut dev = Self { child, output, _dead_end: dead_end };
        dev.wait_for("Gemini CLI", 1);
        dev
    }

    fn output(&self) -> String {
        fs::read_to_string(&self.output).unwrap()
    }

    /// A build can take far longer than `PATIENCE`.
    #[track_caller]
    fn wait_for(&mut self, text: &str, times: usize) {
        for _ in 0..12_000 {
            if self.output().matches(text).count() >= times {
                return;
            }
            assert!(self.child.try_wait().unwrap().is_none(), "dev ended before {text:?}");
            thread::sleep(Duration::from_millis(50));
        }
        panic!("no {text:?}");
    }

    fn row(&self, label: &str) -> String {
        let start = format!("{label}  ");
        self.output().lines().find_map(|line| line.strip_prefix(&start)).unwrap().trim().into()
    }

    fn post(&self, path: &str, body: &Value) -> Reply {
        Call::new("POST", &(self.row("proxy") + path)).bearer(&self.row("key")).json(body).send()
    }

    fn chat(&self, model: &str, stream: bool) -> String {
        self.post("/v1/chat/completions", &chat_request(model, "hi", stream)).ok().chat_text()
    }

    /// Only the command gets the signal, so the proxy must end by other means.
    fn ends_with_its_proxy(mut self, signal: Signal) {
        let log = fs::read_to_string(Path::new(&self.row("folder")).join(Host::LOG)).unwrap();
        let pid = log.split("/is-this-").nth(1).unwrap().split('"').next().unwrap();
        let (program, address) =
            (format!("/proc/{pid}/exe"), self.row("proxy").replace("http://", ""));
        let signs = || [TcpStream::connect(&address).is_ok(), fs::read_link(&program).is_ok()];
        assert_eq!(signs(), [true, cfg!(target_os = "linux")]);
        kill_process(Pid::from_child(&self.child), signal).unwrap();
        self.child.wait().unwrap();
        wait_until("the proxy to end", || signs() == [false; 2]);
    }
}

impl Drop for Dev {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
        eprintln!("{}", self.output());
    }
}

/// A release page with one version, whose program is this shell script.
fn release(script: &str, is_intact: bool) -> Upstream {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("cli-proxy-api"), format!("#!/bin/sh\n{script}\n")).unwrap();
    succeed(Command::new("tar").args(["-czf", "archive", "cli-proxy-api"]).current_dir(&folder));
    let mut archive = fs::read(folder.path().join("archive")).unwrap();
    let sum: String = Sha256::digest(&archive).iter().map(|byte| format!("{byte:02x}")).collect();
    archive[4] ^= u8::from(!is_intact);
    let (system, cpu) = (env::consts::OS.replace("macos", "darwin"), env::consts::ARCH);
    let stem = format!("CLIProxyAPI_7.9.0_{system}_{}", cpu.replace("x86_64", "amd64"));
    let checksums = format!("00  {stem}_no-plugin.tar.gz\n{sum}  {stem}.tar.gz\n");
    // As GitHub does, it redirects to a server that states the length, which the bar needs.
    let storage = TcpListener::bind("127.0.0.1:0").unwrap();
    let location = format!("http://{}/", storage.local_addr().unwrap());
    thread::spawn(move || {
        for mut socket in storage.incoming().flatten() {
            BufReader::new(&socket).lines().find(|line| line.as_ref().unwrap().is_empty());
            write!(socket, "HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n", archive.len()).unwrap();
            socket.write_all(&archive).unwrap();
        }
    });
    Upstream::new(move |request| match request.path.strip_prefix("/download/v7.9.0/") {
        Some("checksums.txt") => Answer::status(200).raw(checksums.clone()),
        Some(name) if name == format!("{stem}.tar.gz") => {
            Answer::status(302).header("location", &location)
        }
        None if request.path == "/latest/download/checksums.txt" => {
            Answer::status(302).header("location", "/download/v7.9.0/checksums.txt")
        }
        _ => Answer::status(404),
    })
}

#[test]
fn a_download_is_checked_and_cached() {
    let cache = TempDir::new().unwrap();
    let host = |page: &Upstream, version: &[&str]| {
        let mut host = Command::new(TOOLS.join("cargo-cliproxy"));
        host.arg("host").args(version).env("CLIPROXY_RELEASES", page.url()).env("no_proxy", "*");
        let Output { status, stdout, stderr } =
            host.env("XDG_CACHE_HOME", cache.path()).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap().trim().to_owned();
        if status.success() { Ok(text(stdout)) } else { Err(text(stderr)) }
    };
    let (page, closed) = (release("echo ran", true), Upstream::new(|_| Answer::status(503)));
    assert!(host(&closed, &[]).unwrap_err().contains("name one in CLIPROXY_HOST"));
    assert!(host(&release("echo ran", false), &[]).unwrap_err().contains("checksum"));
    assert_eq!(fs::read_dir(&cache).unwrap().count(), 0);

    let program = host(&page, &[]).unwrap();
    assert!(program.ends_with("/7.9.0/cli-proxy-api"), "{program}");
    assert_eq!(succeed(&mut Command::new(&program)), "ran\n");
    for (page, version) in [(&page, &[][..]), (&closed, &[]), (&closed, &["v7.9.0"])] {
        assert_eq!(host(page, version).as_ref(), Ok(&program));
    }
    assert_eq!(page.requests().iter().filter(|it| it.path.ends_with(".tar.gz")).count(), 1);
    assert!(host(&page, &["v7.8.0"]).unwrap_err().contains("cannot download"));
}

#[test]
fn a_downloaded_proxy_serves_the_mock_in_all_four_protocols_until_kill_9() {
    let project = Project::new("dev-mock", "scheduler");
    let page = release(&format!("exec '{}' \"$@\"", host_program().display()), true);
    let mut dev = Dev::start(&project, |dev| {
        dev.args(["--host-version", "v7.9.0", "--key", "it's mine", "--set", "prefer=mock"]);
        dev.env("CLIPROXY_RELEASES", page.url()).env("XDG_CACHE_HOME", project.path("cache"))
    });
    assert!(dev.output().contains("100.0%"), "no progress bar");
    for model in dev.row("mock models").split(", ") {
        for stream in [false, true] {
            let text = dev.chat(model, stream);
            assert!(text.starts_with("You said: ") && text.ends_with("hi"), "{model}: {text}");
        }
    }
    let count = dev.post("/v1/messages/count_tokens", &chat_request("mock-anthropic", "hi", false));
    assert!(count.ok().json()["input_tokens"].as_u64() > Some(0));
    let pasted = succeed(Command::new("sh").args(["-c", &dev.row("curl")]).env("no_proxy", "*"));
    assert!(pasted.contains("You said: hello"), "{pasted}");
    dev.wait_for("request 200 POST    \"/v1/chat/completions\"", 9);

    let management = Call::new("GET", &(dev.row("proxy") + "/v0/management/plugins"));
    assert_eq!(management.clone().bearer(MANAGEMENT_KEY).send().status, 401);
    management.bearer(&dev.row("management key")).send().ok();
    let second = project
        .cargo(&["cliproxy", "dev", "--port", "0"])
        .env("CLIPROXY_HOST", host_program())
        .output();
    assert!(
        String::from_utf8_lossy(&second.unwrap().stderr).contains("another `cargo cliproxy dev`")
    );
    dev.ends_with_its_proxy(Signal::KILL);
}

#[test]
fn a_save_swaps_the_plugin_and_a_compile_error_leaves_the_last_build() {
    let project = Project::new("dev-swap", "executor");
    let (library, settings) = (project.path("src/lib.rs"), project.path("settings.yaml"));
    let source = fs::read_to_string(&library).unwrap();
    fs::write(&settings, "\u{feff}---\r\n  prefix: 'one '\r\n...\r\n").unwrap();
    let mut dev = Dev::start(&project, |dev| dev.args(["--settings", "settings.yaml"]));
    assert_eq!((&*dev.row("models"), &*dev.chat("dev-swap", false)), ("dev-swap", "one hi"));

    fs::write(&library, source.replace("out.text(&self", "out.txet(&self")).unwrap();
    dev.wait_for("the last build still serves", 1);
    assert!(dev.output().contains("txet"));
    assert_eq!(dev.chat("dev-swap", true), "one hi");

    let added = r#"log::debug!("asked"); out.text("new ")?; out.text(&self"#;
    fs::write(&library, source.replace("out.text(&self", added)).unwrap();
    dev.wait_for("Swapped dev-swap", 1);
    assert_eq!(dev.chat("dev-swap", true), "new one hi");
    dev.wait_for("plugin  debug: ", 1);

    fs::write(&settings, "prefix: [").unwrap();
    dev.wait_for("the settings are not YAML", 1);
    fs::write(&settings, "priority: high").unwrap();
    dev.wait_for("the proxy refused the config; the last build still serves", 1);
    assert_eq!(dev.chat("dev-swap", false), "new one hi");
    fs::write(&settings, r#"{"prefix": "two "}"#).unwrap();
    dev.wait_for("Swapped dev-swap", 2);
    assert_eq!(dev.chat("dev-swap", false), "new two hi");
    // Not INT, which a suite that a shell starts in the background ignores, and `dev` with it.
    dev.ends_with_its_proxy(Signal::USR1);
}

#[test]
fn a_recording_has_the_calls_and_the_upstreams_answers_but_no_secret() {
    let project = Project::new("dev-record", "provider");
    // Only its type says that this field is a secret.
    let source = fs::read_to_string(project.path("src/lib.rs")).unwrap();
    let renamed =
        source.replace("api_key: Secret", "pin: Secret").replace("file.api_key", "file.pin");
    fs::write(project.path("src/lib.rs"), renamed).unwrap();
    fs::write(project.path("a.json"), r#"{"pin": "hidden-pin", "refresh_token": "hidden-token"}"#)
        .unwrap();
    let upstream = Upstream::saying("one twö");
    let base_url = format!("base_url={}/v1", upstream.url());
    let dev = Dev::start(&project, |dev| {
        dev.args(["--record", "calls", "--credential", "a.json", "--key", "hidden-client"]);
        dev.args(["--set", &base_url, "--set", "models=[my-model]"])
    });
    assert_eq!([false, true].map(|stream| dev.chat("my-model", stream)), ["one twö"; 2]);
    assert_eq!(upstream.last().bearer(), "hidden-pin");

    let file = fs::read_dir(project.path("calls")).unwrap().flatten().map(|it| it.path());
    let file = { file }.find(|path| path.extension().is_some_and(|it| it == "jsonl")).unwrap();
    let recording = wait_for("the recording", || {
        let text = fs::read_to_string(&file).unwrap();
        (text.matches("{\"http\"").count() == 2 && text.contains("execute_stream")).then_some(text)
    });
    assert!(!recording.contains("hidden-"), "{recording}");
    let entries: Vec<Value> =
        recording.lines().map(|it| serde_json::from_str(it).unwrap()).collect();
    let of = |kind: &'static str| entries.iter().filter_map(move |entry| entry.get(kind));
    assert_eq!(of("settings").count(), 1);
    assert!(of("http").all(|answer| answer["body"].to_string().contains("twö")));
    let stand_in = of("credential").next().unwrap()["file"]["pin"].as_str().unwrap();
    let call = of("call").find(|call| call["method"] == "executor.execute_stream").unwrap();
    assert!(call["request"]["StorageJSON"].as_str().unwrap().contains(stand_in));
    dev.ends_with_its_proxy(Signal::TERM);
}

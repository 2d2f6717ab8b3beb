//! The real proxy as a child process, on loopback, in a folder of its own.

use std::{
    env,
    fs::{self, File},
    net::TcpListener,
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus, Stdio},
    sync::{LazyLock, Mutex},
    thread,
    time::Duration,
};

use serde_json::Value;
use tempfile::TempDir;

use crate::{Setup, fixture, wait::poll, wait_for, wait_until};

/// A running proxy. Dropping it kills the process, and prints its log if the test is failing.
pub struct Host {
    child: Mutex<Child>,
    setup: Mutex<Setup>,
    port: u16,
    dir: TempDir,
}

/// What a run of the proxy's command line left.
#[derive(Debug)]
pub struct Output {
    /// The exit code, or `None` after a signal.
    pub code: Option<i32>,
    /// Standard output, which has the log too.
    pub stdout: String,
    /// Standard error.
    pub stderr: String,
    /// The folder that it ran in.
    pub dir: TempDir,
}

/// The newest schema that the host under test speaks, as it tells a plugin that uses no SDK.
pub fn host_schema() -> u32 {
    static SCHEMA: LazyLock<u32> = LazyLock::new(|| {
        let run = Host::builder().plugin(fixture("schema-probe"), "").run(&["-h"]);
        let request = fs::read(run.dir.path().join("register.json")).unwrap_or_else(|_| {
            panic!("the host loads no plugins. Was it built with cgo? {run:?}")
        });
        let request: Value = serde_json::from_slice(&request).unwrap();
        request["schema_version"].as_u64().unwrap_or(1) as u32
    });
    *SCHEMA
}

impl Setup {
    /// Starts the proxy, and returns when it has loaded its plugins and watches its config.
    pub fn start(mut self) -> Host {
        let dir = TempDir::new().unwrap();
        self.write_files(dir.path());
        let (child, port) = spawn(&self, dir.path());
        let mut host = Host { child: child.into(), setup: self.into(), port, dir };
        host.await_start();
        host
    }

    /// Runs the proxy with flags that make it exit, such as those of a plugin's command.
    pub fn run(mut self, args: &[&str]) -> Output {
        let dir = TempDir::new().unwrap();
        self.write_files(dir.path());
        let mut child = command(&self, dir.path(), free_port())
            .args(args)
            .stdout(File::create(dir.path().join("stdout")).unwrap())
            .stderr(File::create(dir.path().join("stderr")).unwrap())
            .spawn()
            .expect("CLIPROXY_HOST runs");
        let status = poll(crate::PATIENCE, || child.try_wait().unwrap());
        kill(&mut child);
        let [stdout, stderr] = ["stdout", "stderr"].map(|name| read(&dir.path().join(name)));
        let status = status.unwrap_or_else(|| panic!("the host did not exit:\n{stdout}{stderr}"));
        Output { code: status.code(), stdout, stderr, dir }
    }
}

impl Host {
    /// The default setup: one client key, no retries, no upstream and no plugins.
    pub fn builder() -> Setup {
        Setup::new()
    }

    /// `http://127.0.0.1:<port>`
    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    /// Its working folder, which holds `config.yaml`, `auths` and `plugins`.
    pub fn dir(&self) -> &Path {
        self.dir.path()
    }

    /// Its process id.
    pub fn pid(&self) -> u32 {
        self.child.lock().unwrap().id()
    }

    /// All that it has written to standard output and error since it last started.
    pub fn log(&self) -> String {
        read(&self.dir().join("host.log"))
    }

    /// The first line of the log that contains `text`, once there is one.
    #[track_caller]
    pub fn wait_for_log(&self, text: &str) -> String {
        wait_for(&format!("{text:?} in the log"), || {
            self.log().lines().find(|line| line.contains(text)).map(String::from)
        })
    }

    /// Changes the setup, and returns when the proxy has reconfigured its plugins.
    #[track_caller]
    pub fn reload(&self, change: impl FnOnce(Setup) -> Setup) {
        let mut setup = self.setup.lock().unwrap();
        *setup = change(setup.clone());
        setup.write_files(self.dir());
        let seen = self.log().len();
        let mut attempt = 0;
        // The host takes a write that closely follows a reload as already applied, so write again.
        let begun = wait_for("a reload to begin", || {
            attempt += 1;
            let yaml = format!("# {seen}.{attempt}\n{}", setup.yaml(self.port));
            fs::write(self.dir().join("config.yaml"), yaml).unwrap();
            poll(Duration::from_secs(2), || self.log()[seen..].find("config file changed"))
        });
        wait_until("the reload to end", || {
            let log = &self.log()[seen + begun..];
            assert!(!log.contains("failed to reload config"), "the host refused the config");
            log.contains("full client load complete")
        });
    }

    /// Whether the process is still there.
    pub fn is_running(&self) -> bool {
        self.exit_status().is_none()
    }

    /// Sends SIGTERM and waits for the exit.
    #[cfg(unix)]
    pub fn terminate(&self) -> ExitStatus {
        use rustix::process::{Pid, Signal, kill_process};
        assert!(self.is_running(), "the host has already exited");
        kill_process(Pid::from_child(&self.child.lock().unwrap()), Signal::TERM).unwrap();
        wait_for("the host to exit", || self.exit_status())
    }

    /// Ends the process at once, as `kill -9` does.
    pub fn kill(&self) {
        kill(&mut self.child.lock().unwrap());
    }

    /// Kills the proxy if it still runs, and starts it again in the same folder on a new port.
    pub fn restart(&mut self) {
        self.respawn();
        self.await_start();
    }

    fn respawn(&mut self) {
        self.kill();
        let (child, port) = spawn(self.setup.get_mut().unwrap(), self.dir.path());
        (self.child, self.port) = (child.into(), port);
    }

    fn exit_status(&self) -> Option<ExitStatus> {
        self.child.lock().unwrap().try_wait().unwrap()
    }

    fn await_start(&mut self) {
        wait_until("the host to start", || {
            let (running, log) = (self.is_running(), self.log());
            if log.contains("address already in use") {
                self.respawn();
                return false;
            }
            assert!(running, "the host exited");
            log.contains("auto-refresh started") && self.owns_its_port()
        });
    }

    /// Another test can take the port first, and the host says that it started all the same.
    fn owns_its_port(&self) -> bool {
        let path = format!("/is-this-{}", self.pid());
        let _ = self.get(&path).anonymous().timeout(Duration::from_secs(2)).try_send();
        self.log().contains(&path)
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        kill(self.child.get_mut().unwrap_or_else(|poisoned| poisoned.into_inner()));
        if thread::panicking() {
            let log = self.log();
            let lines: Vec<_> = log.lines().collect();
            let tail = lines[lines.len().saturating_sub(80)..].join("\n");
            eprintln!("--- the end of the host's log ---\n{tail}");
        }
    }
}

fn spawn(setup: &Setup, dir: &Path) -> (Child, u16) {
    let port = free_port();
    let mut command = command(setup, dir, port);
    let log = File::create(dir.join("host.log")).unwrap();
    let child = command.stdout(log.try_clone().unwrap()).stderr(log).spawn();
    (child.expect("CLIPROXY_HOST runs"), port)
}

fn command(setup: &Setup, dir: &Path, port: u16) -> Command {
    fs::write(dir.join("config.yaml"), setup.yaml(port)).unwrap();
    let mut command = Command::new(binary());
    command
        .args(["-local-model", "-config"])
        .arg(dir.join("config.yaml"))
        .current_dir(dir)
        .stdin(Stdio::null())
        // The environment can point the host at a remote store of credentials.
        .env_clear()
        .envs(setup.env.iter().cloned())
        .envs([("HOME", dir), ("TMPDIR", dir)])
        .envs([("HTTPS_PROXY", &*DEAD_END), ("HTTP_PROXY", &*DEAD_END)]);
    command
}

/// A web proxy that hangs up on everyone. No config turns the host's version check off.
static DEAD_END: LazyLock<String> = LazyLock::new(|| {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || listener.incoming().for_each(drop));
    url
});

fn binary() -> PathBuf {
    let hint = "Set CLIPROXY_HOST to a CLIProxyAPI binary. To build the pinned one:\n  \
                CGO_ENABLED=1 go build -C tests/host -o ../../target/host \
                github.com/router-for-me/CLIProxyAPI/v7/cmd/server\n  \
                export CLIPROXY_HOST=target/host";
    let given = env::var_os("CLIPROXY_HOST").unwrap_or_else(|| panic!("No host to test. {hint}"));
    // Cargo runs tests in the crate's folder, and people type paths from the root.
    let path = crate::root().join(given);
    assert!(path.is_file(), "{} is not a file. {hint}", path.display());
    path
}

pub(crate) fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

fn kill(child: &mut Child) {
    let _ = child.kill();
    let _ = child.wait();
}

fn read(path: &Path) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned()
}

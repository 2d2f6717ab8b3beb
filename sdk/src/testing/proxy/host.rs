//! The real proxy as a child process, on loopback, in a folder of its own.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    process::ExitStatus,
    sync::{Mutex, MutexGuard, PoisonError},
    thread,
    time::Duration,
};

use tempfile::TempDir;

use super::{PATIENCE, Setup, free_port, process::Process, wait::poll, wait_for};
use crate::testing::Failure;

/// A running proxy. Dropping it kills the process, and prints its log if the test is failing. The
/// proxy also ends if this process is killed.
pub struct Host {
    process: Mutex<Process>,
    setup: Mutex<Setup>,
    port: u16,
    dir: PathBuf,
    pub(super) key: String,
    pub(super) management_key: String,
    _scratch: Option<TempDir>,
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

impl Setup {
    /// Starts the proxy, and returns when it has loaded its plugins and watches its config.
    #[track_caller]
    pub fn start(self) -> Host {
        or_panic(self.try_start())
    }

    /// As [`start`](Self::start), with no panic.
    pub fn try_start(mut self) -> Result<Host, Failure> {
        let (dir, _scratch) = match &self.folder {
            Some(folder) => (std::path::absolute(folder).map_err(unwritable)?, None),
            None => TempDir::new().map(|it| (it.path().into(), Some(it))).map_err(unwritable)?,
        };
        self.write_files(&dir).map_err(unwritable)?;
        let (process, port) = self.spawn(&dir)?;
        let (key, management_key) = (self.key.clone(), self.management_key.clone());
        let (process, setup) = (process.into(), self.into());
        let mut host = Host { process, setup, port, dir, key, management_key, _scratch };
        host.await_start().map(|()| host)
    }

    /// Runs the proxy with flags that make it exit, such as those of a plugin's command.
    #[track_caller]
    pub fn run(mut self, args: &[&str]) -> Output {
        let dir = TempDir::new().unwrap();
        self.write_files(dir.path()).unwrap();
        let [stdout, stderr] = ["stdout", "stderr"].map(|name| dir.path().join(name));
        let mut command = or_panic(self.command(dir.path(), free_port()));
        command.stdout(File::create(&stdout).unwrap()).stderr(File::create(&stderr).unwrap());
        let mut process = Process::spawn(command.args(args)).expect("the proxy runs");
        let status = poll(PATIENCE, || process.exit_status());
        let (stdout, stderr) = (read(&stdout), read(&stderr));
        let status = status.unwrap_or_else(|| panic!("the proxy did not exit:\n{stdout}{stderr}"));
        Output { code: status.code(), stdout, stderr, dir }
    }

    fn spawn(&self, dir: &Path) -> Result<(Process, u16), Failure> {
        let port = self.port.unwrap_or_else(free_port);
        let mut command = self.command(dir, port)?;
        let log = File::create(dir.join(Host::LOG)).map_err(unwritable)?;
        command.stdout(log.try_clone().map_err(unwritable)?).stderr(log);
        let process = Process::spawn(&mut command).map_err(|error| {
            Failure::new(format!("cannot run {}: {error}", command.get_program().display()))
        })?;
        Ok((process, port))
    }
}

impl Host {
    /// The file in [`folder`](Self::folder) that holds the [log](Self::log).
    pub const LOG: &str = "host.log";

    /// The default setup: one client key, no retries, no upstream and no plugins.
    pub fn builder() -> Setup {
        Setup::new()
    }

    /// `http://127.0.0.1:<port>`
    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    /// Its working folder, which holds `config.yaml`, `auths` and `plugins`.
    pub fn folder(&self) -> &Path {
        &self.dir
    }

    /// Its process id.
    pub fn pid(&self) -> u32 {
        self.process().id()
    }

    /// All that it has written to standard output and error since it last started.
    pub fn log(&self) -> String {
        read(&self.dir.join(Self::LOG))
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
        or_panic(self.try_reload(change));
    }

    /// As [`reload`](Self::reload), with no panic.
    pub fn try_reload(&self, change: impl FnOnce(Setup) -> Setup) -> Result<(), Failure> {
        let mut setup = self.setup.lock().unwrap();
        *setup = change(setup.clone());
        setup.write_files(&self.dir).map_err(unwritable)?;
        let seen = self.log().len();
        let mut attempt = 0;
        // The host takes a write that closely follows a reload as already applied, so write again.
        let begun = self.await_step("begin a reload", || {
            attempt += 1;
            let yaml = format!("# {seen}.{attempt}\n{}", setup.yaml(self.port));
            fs::write(self.dir.join("config.yaml"), yaml).map_err(unwritable)?;
            Ok(poll(Duration::from_secs(2), || self.log()[seen..].find("config file changed")))
        })?;
        self.await_step("end its reload", || match &self.log()[seen + begun..] {
            log if log.contains("failed to reload config") => {
                Err(Failure::new("the proxy refused the config"))
            }
            log => Ok(log.contains("full client load complete").then_some(())),
        })
    }

    /// Whether the process is still there.
    pub fn is_running(&self) -> bool {
        self.exit_status().is_none()
    }

    /// How the process ended, if it has.
    pub fn exit_status(&self) -> Option<ExitStatus> {
        self.process().exit_status()
    }

    /// Sends SIGTERM and waits for the exit.
    #[cfg(unix)]
    pub fn terminate(&self) -> ExitStatus {
        assert!(self.is_running(), "the proxy has already exited");
        self.process().terminate();
        wait_for("the proxy to exit", || self.exit_status())
    }

    /// Ends the process at once, as `kill -9` does.
    pub fn kill(&self) {
        self.process().kill();
    }

    /// Kills the proxy if it still runs, and starts it again in the same folder on a new port.
    #[track_caller]
    pub fn restart(&mut self) {
        or_panic(self.respawn().and_then(|()| self.await_start()));
    }

    fn process(&self) -> MutexGuard<'_, Process> {
        self.process.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn respawn(&mut self) -> Result<(), Failure> {
        self.kill();
        let (process, port) = self.setup.get_mut().unwrap().spawn(&self.dir)?;
        (self.process, self.port) = (process.into(), port);
        Ok(())
    }

    fn await_start(&mut self) -> Result<(), Failure> {
        loop {
            let started = self.await_step("start", || {
                Ok((self.log().contains("auto-refresh started") && self.owns_its_port())
                    .then_some(()))
            });
            let Err(failure) = started else { return Ok(()) };
            if !self.log().contains("address already in use") {
                return Err(Failure::new(format!("{failure}\n{}", self.log_tail())));
            }
            if let Some(port) = self.setup.get_mut().unwrap().port {
                return Err(Failure::new(format!("port {port} is in use")));
            }
            self.respawn()?;
        }
    }

    /// The first value that `check` gives while the proxy runs.
    fn await_step<T>(
        &self,
        step: &str,
        mut check: impl FnMut() -> Result<Option<T>, Failure>,
    ) -> Result<T, Failure> {
        let outcome = poll(PATIENCE, || match self.exit_status() {
            Some(status) => Some(Err(Failure::new(format!("the proxy ended ({status})")))),
            None => check().transpose(),
        });
        outcome.unwrap_or_else(|| Err(Failure::new(format!("the proxy did not {step}"))))
    }

    /// Another test can take the port first, and the host says that it started all the same.
    fn owns_its_port(&self) -> bool {
        let path = format!("/is-this-{}", self.pid());
        let _ = self.get(&path).anonymous().timeout(Duration::from_secs(2)).try_send();
        self.log().contains(&path)
    }

    fn log_tail(&self) -> String {
        let log = self.log();
        let lines: Vec<_> = log.lines().collect();
        let tail = lines[lines.len().saturating_sub(80)..].join("\n");
        format!("--- the end of the proxy's log ---\n{tail}")
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        self.kill();
        if thread::panicking() {
            eprintln!("{}", self.log_tail());
        }
    }
}

pub(super) fn unwritable(error: io::Error) -> Failure {
    Failure::new(format!("cannot write the proxy's files: {error}"))
}

#[track_caller]
fn or_panic<T>(outcome: Result<T, Failure>) -> T {
    match outcome {
        Ok(value) => value,
        Err(failure) => panic!("{failure}"),
    }
}

fn read(path: &Path) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned()
}

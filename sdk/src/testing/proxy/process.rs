//! The proxy's program, as a process that cannot outlive this one.

use std::{
    env::{self, consts::EXE_SUFFIX},
    io,
    net::TcpListener,
    path::PathBuf,
    process::{Child, Command, ExitStatus, Stdio},
};

use crate::testing::Failure;

const PROGRAM_NAMES: [&str; 3] = ["cli-proxy-api", "cliproxyapi", "CLIProxyAPI"];

/// The program that `CLIPROXY_HOST` names, or else the proxy on the `PATH`, if there is one.
pub fn find_program() -> Result<Option<PathBuf>, Failure> {
    let Some(given) = env::var_os("CLIPROXY_HOST").filter(|path| !path.is_empty()) else {
        let names = PROGRAM_NAMES.map(|name| format!("{name}{EXE_SUFFIX}"));
        let path = env::var_os("PATH").unwrap_or_default();
        let mut files =
            env::split_paths(&path).flat_map(|dir| names.clone().map(|it| dir.join(it)));
        return Ok(files.find(|file| file.is_file()));
    };
    // Cargo runs tests in their crate's folder, and people type paths from the workspace's.
    let here = env::current_dir().unwrap_or_default();
    let found = here.ancestors().map(|dir| dir.join(&given)).find(|file| file.is_file());
    let missing = || format!("CLIPROXY_HOST is {}, which is not a file", given.display());
    found.map(Some).ok_or_else(|| Failure::new(missing()))
}

/// A loopback port that nothing listens on just now.
pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

pub(super) struct Process {
    child: Child,
    /// Ends the child once its input closes, which the system sees to however this process ends.
    watchdog: Child,
}

impl Process {
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        let mut child = command.spawn()?;
        let mut watchdog = watchdog(&child.id().to_string());
        match watchdog.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn() {
            Ok(watchdog) => Ok(Self { child, watchdog }),
            Err(error) => {
                kill(&mut child);
                Err(error)
            }
        }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        // The child's id may now pass to another process.
        self.child.try_wait().unwrap().inspect(|_| kill(&mut self.watchdog))
    }

    #[cfg(unix)]
    pub fn terminate(&self) {
        use rustix::process::{Pid, Signal, kill_process};
        kill_process(Pid::from_child(&self.child), Signal::TERM).unwrap();
    }

    pub fn kill(&mut self) {
        kill(&mut self.child);
        kill(&mut self.watchdog);
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

/// It gives the proxy three seconds to shut down. Its own group keeps Ctrl-C from it.
#[cfg(unix)]
fn watchdog(pid: &str) -> Command {
    use std::os::unix::process::CommandExt;
    let script =
        "read _; kill $0; for _ in 1 2 3; do sleep 1; kill -0 $0 || exit; done; kill -9 $0";
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", script, pid]).process_group(0);
    shell
}

#[cfg(windows)]
fn watchdog(pid: &str) -> Command {
    use std::os::windows::process::CommandExt;
    const CREATE_NO_WINDOW: u32 = 0x0800_0000;
    let mut shell = Command::new("cmd");
    shell.args(["/c", "more", "&", "taskkill", "/f", "/pid", pid]).creation_flags(CREATE_NO_WINDOW);
    shell
}

fn kill(child: &mut Child) {
    let _ = child.kill();
    let _ = child.wait();
}

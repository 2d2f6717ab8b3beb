//! A real Redis server as a child process, on loopback.

use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

use crate::{free_port, wait_until};

/// A running server that keeps its data across a restart. Dropping it kills the process.
pub struct Redis {
    child: Child,
    port: u16,
    dir: TempDir,
}

impl Redis {
    /// Its password.
    pub const PASSWORD: &str = "redis-password-fake";

    /// Starts `redis-server`, or the program that `CLIPROXY_REDIS` names, such as `valkey-server`.
    pub fn start() -> Self {
        let (dir, port) = (TempDir::new().unwrap(), free_port());
        let redis = Self { child: spawn(&dir, port), port, dir };
        redis.await_start();
        redis
    }

    /// Its URL, with the password.
    pub fn url(&self) -> String {
        format!("redis://:{}@127.0.0.1:{}", Self::PASSWORD, self.port)
    }

    /// Runs a command whose arguments have no spaces, and gives the reply.
    pub fn run(&self, command: &str) -> String {
        let mut cli = Command::new("redis-cli");
        cli.args(["-h", "127.0.0.1", "-p", &self.port.to_string()]).args(command.split(' '));
        let output = cli.env("REDISCLI_AUTH", Self::PASSWORD).output().expect("redis-cli runs");
        String::from_utf8_lossy(&output.stdout).trim().to_owned()
    }

    /// Ends the process at once.
    pub fn kill(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }

    /// Kills it if it still runs, and starts it again on the same port.
    pub fn restart(&mut self) {
        self.kill();
        self.child = spawn(&self.dir, self.port);
        self.await_start();
    }

    /// Stops or continues the process. While it is stopped, connections open and get no answer.
    #[cfg(unix)]
    pub fn set_paused(&self, is_paused: bool) {
        use rustix::process::{Pid, Signal, kill_process};
        let signal = if is_paused { Signal::STOP } else { Signal::CONT };
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    fn await_start(&self) {
        wait_until("Redis to start", || self.run("PING") == "PONG");
    }
}

impl Drop for Redis {
    fn drop(&mut self) {
        self.kill();
    }
}

fn spawn(dir: &TempDir, port: u16) -> Child {
    Command::new(std::env::var_os("CLIPROXY_REDIS").unwrap_or("redis-server".into()))
        .args(["--bind", "127.0.0.1", "--port", &port.to_string(), "--appendonly", "yes"])
        .args(["--requirepass", Redis::PASSWORD])
        .current_dir(dir)
        .stdout(Stdio::null())
        .spawn()
        .expect("redis-server runs; .ci/install installs it")
}

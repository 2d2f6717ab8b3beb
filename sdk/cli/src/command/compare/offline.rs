//! Keeps a plugin's own HTTP client from the network, and tells when it has tried.

use anyhow::Result;

/// What Go, Rust and C say when a socket or a name is not to be had.
const SYMPTOMS: [&str; 5] = [
    "network is down",
    "failure in name resolution",
    "failed to lookup address",
    "no such host",
    "could not resolve host",
];

/// From now on neither this process nor its children can open a socket. Unlike a network
/// namespace, a seccomp filter needs no privilege, so it also works in a container.
#[cfg(target_os = "linux")]
pub fn enter() -> Result<()> {
    use anyhow::Context;
    use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

    let filter = || -> Result<()> {
        #[allow(clippy::useless_conversion, reason = "a C long has 32 bits on some systems")]
        let calls = [libc::SYS_socket, libc::SYS_io_uring_setup].map(|it| (it.into(), Vec::new()));
        let refusal = SeccompAction::Errno(libc::ENETDOWN.unsigned_abs());
        let arch = std::env::consts::ARCH.try_into()?;
        let filter = SeccompFilter::new(calls.into(), SeccompAction::Allow, refusal, arch)?;
        Ok(seccompiler::apply_filter(&BpfProgram::try_from(filter)?)?)
    };
    filter().context("this system takes no seccomp filter")
}

#[cfg(not(target_os = "linux"))]
pub fn enter() -> Result<()> {
    anyhow::bail!("it is cut off only on Linux")
}

pub fn is_blamed_in(text: &str) -> bool {
    let text = text.to_lowercase();
    SYMPTOMS.iter().any(|symptom| text.contains(symptom))
}
